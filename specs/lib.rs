//! The pages of the contract that hold rules. It is a crate so that they are packaged.

macro_rules! pages {
    ($($name:literal,)*) => {
        &[$((concat!("specs/", $name), include_str!($name))),*]
    };
}

/// The path and text of each page, in reading order.
pub const PAGES: &[(&str, &str)] = pages![
    "lifecycle.md",
    "log.md",
    "restart.md",
    "forks.md",
    "tail.md",
    "damage.md",
    "ids.md",
    "payloads.md",
    "commits.md",
    "state.md",
    "scans.md",
    "concurrency.md",
    "edits.md",
    "metadata.md",
    "owners.md",
    "conventions.md",
    "generated.md",
    "crashes.md",
    "interrupted-edits.md",
    "upgrades.md",
    "servers.md",
    "corpus.md",
    "hosts.md",
    "agents.md",
];

/// The path and text of the page whose rules are made anew for each scenario.
pub const SCENARIOS: (&str, &str) = pages!["scenarios.md",][0];
