//! The command among real processes, signals, limits and full disks. This binary is also the
//! adapter of the stores that these tests need.

#[cfg(target_os = "linux")]
mod agents;
#[cfg(target_os = "linux")]
mod causes;
#[cfg(target_os = "linux")]
mod processes;
#[allow(dead_code)]
#[path = "../cli/rig.rs"]
mod rig;
#[cfg(target_os = "linux")]
mod servers;
mod stores;
#[cfg(target_os = "linux")]
mod trouble;
#[cfg(target_os = "linux")]
mod verdicts;

use libtest_mimic::{Arguments, Completion, Trial};

/// A test gives the reason why it cannot run here, if there is one.
type Test = (&'static str, fn() -> Result<(), &'static str>);

#[cfg(target_os = "linux")]
const TESTS: &[&[Test]] = &[
    agents::TESTS,
    causes::TESTS,
    processes::TESTS,
    servers::TESTS,
    trouble::TESTS,
    verdicts::TESTS,
];
#[cfg(not(target_os = "linux"))]
const TESTS: &[&[Test]] = &[];

fn main() {
    match std::env::args().collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [_, stores::SERVE, kind] => sessionproof::serve(&stores::Kind(kind.to_owned())).unwrap(),
        [_, stores::SERVE, kind, stores::AS_HOST] => stores::serve_host(kind),
        [_, stores::CHECK, kind] => stores::check(kind),
        _ => test(),
    }
}

fn test() -> ! {
    let trials = TESTS.concat().into_iter().map(|(name, test)| {
        Trial::ignorable_test(name, move || {
            Ok(test().map_or_else(Completion::ignored_with, |()| Completion::Completed))
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit()
}
