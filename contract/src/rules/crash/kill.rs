//! A real `kill -9` during a stream of commits. It needs no recorder.

use std::sync::mpsc;
use std::time::Duration;

use super::judge::carry_on;
use super::script::{Act, Step};
use crate::harness::{Context, Driver, Reach, Verdict};
use crate::model::Tolerance;
use crate::{Adapter, Capability};

/// The stream ends here even if the kill is late.
const MOST_COMMITS: usize = 200;
/// A server may still be applying what the dead process sent.
const SERVER_SETTLES: Duration = Duration::from_millis(100);

pub(super) fn kill(cx: &Context) -> Verdict {
    // A commit that lands later still would look like a fault, but not twice in a row.
    rounds(cx).or_else(|stop| if cx.can(Capability::Server) { rounds(cx) } else { Err(stop) })
}

fn rounds(cx: &Context) -> Verdict {
    let mut rng = cx.run.rng();
    let mut victim = cx.new_process()?;
    let mut driver = cx.driver_at(Reach::Process(victim.clone()), cx.scratch()?)?;
    driver.known.model.expect_crashes();
    driver.steps("create s1")?;
    for round in (0..cx.run.budget(4, 40)).rev() {
        let delay = Duration::from_micros(rng.u64(..1500));
        // The last kill follows an acknowledgement at once, so that a buffer is always caught full.
        stream(&mut driver, &victim, round, rng.usize(2..8), (round > 0).then_some(delay))?;
        driver.link.close();
        driver.known.model.recovered();
        driver.link.history.note("killed, and connected from another process");
        if cx.can(Capability::Server) {
            std::thread::sleep(SERVER_SETTLES);
        }
        victim = if round > 0 { cx.new_process()? } else { cx.another_process()? };
        driver.link.reach = Reach::Process(victim.clone());
        driver.link.connect()?;
        driver.audit()?;
        if !driver.known.model.exists("s1") {
            driver.steps("create s1")?;
        }
    }
    carry_on(&mut driver, &["s1".to_owned()])
}

/// Commits until the victim dies, which is `delay` after this many commits, or else right then.
fn stream(
    driver: &mut Driver,
    victim: &Adapter,
    round: usize,
    commits: usize,
    delay: Option<Duration>,
) -> Verdict {
    std::thread::scope(|scope| {
        let (trigger, triggered) = mpsc::channel::<()>();
        scope.spawn(move || {
            let _ = triggered.recv();
            std::thread::sleep(delay.unwrap_or_default());
            victim.kill();
        });
        let mut trigger = Some(trigger);
        for number in 0..delay.map_or(commits, |_| MOST_COMMITS) {
            trigger.take_if(|_| number == commits);
            let id = format!("e{round}-{number}");
            let lines = match number % 3 {
                0 => format!("commit s1 {id}"),
                1 => format!("commit s1 {id}a {id}b *3000; flush"),
                _ => format!("commit s1 {id} *300; flush"),
            };
            for step in Step::lines(driver.link.cx.claims(), &lines) {
                let Act::Line(line) = step.act else { continue };
                let Some(call) = line.call(driver)? else { continue };
                let result = driver.link.try_call(&line.shown(), &call);
                match &result {
                    Err(error) if error.breakdown().is_none() => {}
                    Err(error) if trigger.is_some() => {
                        return Err(driver.link.failed(&line.shown(), error));
                    }
                    Err(_) => {
                        driver.known.model.interrupted(&call);
                        driver.link.history.step(&line.shown(), "cut short");
                        return Ok(());
                    }
                    Ok(_) => {}
                }
                driver.judge(&line.shown(), &call, &result, Tolerance::Strict)?;
            }
        }
        Ok(())
    })
}
