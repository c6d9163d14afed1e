//! The command among real processes, signals, limits and full disks. This binary is also the
//! adapter of the stores that these tests need.

#[cfg(target_os = "linux")]
mod processes;
#[allow(dead_code)]
#[path = "../cli/rig.rs"]
mod rig;
mod stores;
#[cfg(target_os = "linux")]
mod trouble;

use libtest_mimic::{Arguments, Completion, Trial};

/// A test gives the reason why it cannot run here, if there is one.
type Test = (&'static str, fn() -> Result<(), &'static str>);

#[cfg(target_os = "linux")]
const TESTS: &[&[Test]] = &[processes::TESTS, trouble::TESTS];
#[cfg(not(target_os = "linux"))]
const TESTS: &[&[Test]] = &[];

fn main() {
    if let [_, flag, kind] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == stores::SERVE
    {
        return sessionproof::serve(&stores::Kind(kind.clone())).unwrap();
    }
    let trials = TESTS.concat().into_iter().map(|(name, test)| {
        Trial::ignorable_test(name, move || {
            Ok(test().map_or_else(Completion::ignored_with, |()| Completion::Completed))
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit()
}
