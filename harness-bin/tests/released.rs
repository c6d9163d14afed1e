//! Runs the checks of `validation/released` that need the command.

#[path = "../../validation/released/command/mod.rs"]
mod command;
#[path = "cli/rig.rs"]
#[allow(dead_code, reason = "the tests of `cli` use the rest")]
mod rig;

fn main() {
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), command::trials()).exit()
}
