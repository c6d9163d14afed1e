//! Stores, agent runtimes and programs with one realistic defect each, and the rules that must catch them.
//!
//! `sessionproof selftest` runs this catalogue, and `sessionproof run broken/NAME` shows one
//! defect's failures. Keep no data in any of these stores.
//!
//! This crate is internal to `sessionproof-cli`. Its API and its catalogue may change in any release.

mod agents;
mod defect;
mod disk;
mod hosts;
mod net;
mod store;

use std::sync::LazyLock;

pub use agents::small_agent;
pub use defect::{Defect, Specimen};
pub use net::list_server;

/// A transcript for the rules that need a corpus.
pub const CORPUS: &str = include_str!("corpus.jsonl");

const TABLES: &[fn() -> Vec<Defect>] =
    &[store::defects, disk::defects, net::defects, hosts::defects, agents::defects];

/// The whole catalogue.
pub fn defects() -> &'static [Defect] {
    static DEFECTS: LazyLock<Vec<Defect>> =
        LazyLock::new(|| TABLES.iter().flat_map(|table| table()).collect());
    &DEFECTS
}

/// The specimen called `broken/DEFECT`, or `sound/BASE`.
pub fn specimen(name: &str) -> Option<&'static Specimen> {
    let specimens = defects().iter().flat_map(|it| [&it.broken, &it.sound]);
    specimens.flat_map(|it| it.earlier_releases().iter().chain([it])).find(|it| it.name() == name)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn each_defect_has_its_own_name_and_rules_that_exist() {
        let mut names = BTreeSet::new();
        for defect in super::defects() {
            let name = defect.broken.name();
            assert!(names.insert(name), "{name} is taken");
            let exists = |id: &&str| sessionproof::rules().iter().any(|rule| rule.id == *id);
            assert!(!defect.rules.is_empty() && defect.rules.iter().all(exists), "{name}");
        }
    }
}
