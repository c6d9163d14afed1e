//! Running a `steps` block.

use crate::harness::{Context, Driver, Reach, Stop, Verdict};
use crate::spec::{Action, Block};

/// Runs the block as written, and on a durable store again with a reconnect before every step,
/// since many faults hide behind a cache.
pub(super) fn check(cx: &Context, file: &str, block: &Block) -> Verdict {
    let actions: Vec<_> = block.iter().filter_map(|(_, step)| step.outline().ok()).collect();
    let mut driver = if actions.iter().any(|action| matches!(action, Action::Kill)) {
        let mut doomed = cx.driver_at(Reach::Process(cx.new_process()?), cx.scratch()?)?;
        doomed.known.model.expect_crashes();
        doomed
    } else {
        cx.driver()?
    };
    play(&mut driver, file, block, false)?;
    driver.conclude()?;
    drop(driver);
    // A block that handles its own connections means them as written.
    let only_calls = actions.iter().all(|action| matches!(action, Action::Call(_)));
    if only_calls && cx.is_durable() {
        let mut driver = cx.driver()?;
        play(&mut driver, file, block, true)?;
        driver.conclude()?;
    }
    Ok(())
}

fn play(driver: &mut Driver, file: &str, block: &Block, reconnecting: bool) -> Verdict {
    for (line, step) in block {
        let mut perform = || {
            let action = driver
                .resolve(step)
                .map_err(|cause| Stop::Trouble(format!("{file}:{line}: {cause}")))?;
            if reconnecting && driver.link.history.steps() > 0 {
                driver.reconnect()?;
            }
            driver.perform(step, action)
        };
        perform().map(drop).map_err(|stop| stop.amend(|failure| failure.line = Some(*line)))?;
    }
    Ok(())
}
