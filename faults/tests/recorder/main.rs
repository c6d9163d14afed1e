//! Runs the recorder on real processes. This binary is also the traced child.

#[cfg(target_os = "linux")]
mod child;
#[cfg(target_os = "linux")]
mod faults;
#[cfg(target_os = "linux")]
mod processes;
#[cfg(target_os = "linux")]
mod real_disks;
#[cfg(target_os = "linux")]
mod replay;
#[cfg(target_os = "linux")]
mod rig;
#[cfg(target_os = "linux")]
mod timing;

#[cfg(not(target_os = "linux"))]
fn main() {
    assert_eq!(sessionproof_faults::available(), Err(sessionproof_faults::NotMeasured::NotLinux));
}

#[cfg(target_os = "linux")]
fn main() {
    use libtest_mimic::{Arguments, Trial};

    if std::env::var_os(child::VARIABLE).is_some() {
        return child::serve();
    }
    let unavailable =
        sessionproof_faults::available().inspect_err(|reason| eprintln!("{reason}")).is_err();
    let trials = [replay::TESTS, faults::TESTS, processes::TESTS, timing::TESTS]
        .concat()
        .into_iter()
        .map(|(name, test)| {
            Trial::test(name, move || {
                test();
                Ok(())
            })
        });
    let trials = trials.chain(real_disks::trials()).map(|it| it.with_ignored_flag(unavailable));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
