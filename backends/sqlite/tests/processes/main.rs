//! The SQLite backend under racing processes, crashes and failing I/O. This binary is also the child.

mod child;
mod disk;
mod racing;

use libtest_mimic::{Arguments, Trial};

fn main() {
    if std::env::var_os(child::VARIABLE).is_some() {
        return child::serve();
    }
    let untraceable =
        sessionproof_faults::available().inspect_err(|reason| eprintln!("{reason}")).is_err();
    let mut trials = vec![trial("eight_processes_start_one_store", racing::start_one_store)];
    trials.extend(disk::trials().into_iter().map(|trial| trial.with_ignored_flag(untraceable)));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trial(name: impl Into<String>, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}
