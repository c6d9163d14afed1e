//! Histories that are made up, judged by the model, and shrunk when they fail.

mod templates;

use std::cell::RefCell;

use proptest::test_runner::{Config, RngSeed, TestCaseError, TestRunner};

use super::Table;
use crate::harness::{Context, Driver, Stop, Verdict};
use crate::spec::{Action, Step};
use crate::text::counted;

pub(super) const RULES: Table =
    &[("generated.log", |cx| explore(cx, false)), ("generated.everything", |cx| explore(cx, true))];

const MOST_SHRINK_RUNS: u32 = 600;

/// The steps that were run, and how the last of them or the closing audit failed.
struct Counterexample {
    steps: Vec<String>,
    stop: Stop,
}

impl Counterexample {
    /// Each try would cost a time limit or a new process.
    fn is_final(&self) -> bool {
        !matches!(self.stop, Stop::Fail(_))
            || self.stop.breakdown().is_some_and(|it| it != crate::store::Breakdown::Panicked)
    }
}

fn explore(cx: &Context, beside_the_log: bool) -> Verdict {
    let cases = cx.run.samples(60, 1_500);
    let mut runner = TestRunner::new(Config {
        cases: cases as u32,
        max_shrink_iters: MOST_SHRINK_RUNS,
        rng_seed: RngSeed::Fixed(cx.run.rng().u64(..)),
        failure_persistence: None,
        ..Config::default()
    });
    // The latest failure is the smallest, and holds more than proptest's own result.
    let smallest: RefCell<Option<Counterexample>> = RefCell::new(None);
    let _ = runner.run(&templates::histories(cx.claims(), beside_the_log), |history| {
        if smallest.borrow().as_ref().is_some_and(Counterexample::is_final) {
            return Ok(());
        }
        attempt(cx, &history).map_err(|found| {
            smallest.replace(Some(found));
            TestCaseError::fail("the model disagrees")
        })
    });
    let Some(found) = smallest.into_inner() else {
        cx.run.remark(format!("{cases} histories"));
        return Ok(());
    };
    let Counterexample { steps, stop } = without_needless_steps(cx, found);
    Err(stop.explained(format!(
        "To replay these {}, save this as a file and pass it to --spec:\n\n## `replay.case`\n\n```steps\n{}\n```",
        counted(steps.len(), "step"),
        steps.join("\n")
    )))
}

/// proptest tries to drop each step once. Dropping one can free another, and some go only in pairs.
fn without_needless_steps(cx: &Context, mut found: Counterexample) -> Counterexample {
    let mut runs = 0..MOST_SHRINK_RUNS;
    while !found.is_final() {
        let count = found.steps.len();
        let singles = (0..count).map(|one| (one, one));
        let pairs = (0..count).flat_map(|one| (0..one).map(move |other| (one, other)));
        let smaller = singles.chain(pairs).zip(&mut runs).find_map(|((one, other), _)| {
            let kept = found.steps.iter().enumerate().filter(|(at, _)| *at != one && *at != other);
            attempt(cx, &kept.map(|(_, step)| step.clone()).collect::<Vec<_>>()).err()
        });
        match smaller {
            Some(smaller) => found = smaller,
            None => break,
        }
    }
    found
}

fn attempt(cx: &Context, history: &[String]) -> Result<(), Counterexample> {
    let mut steps = Vec::new();
    let played = cx.fast_driver().and_then(|mut driver| {
        let mut blanks = templates::Blanks::default();
        for template in history {
            if let Some(line) = blanks.fill(template, &driver.known.model) {
                play(&mut driver, line, &mut steps)?;
            }
        }
        driver.conclude()
    });
    played.map_err(|stop| Counterexample { steps, stop })
}

/// Runs the step, unless it refers to something that is not there, or its outcome is unspecified.
fn play(driver: &mut Driver, line: String, steps: &mut Vec<String>) -> Verdict {
    let parsed =
        Step::parse(&line).map_err(|cause| Stop::Trouble(format!("the step `{line}`: {cause}")))?;
    let Some(step) = parsed else { return Ok(()) };
    // A step that is left out must leave no trace, or the printed history would not be the one run.
    let before = driver.known.memory.clone();
    match driver.resolve(&step) {
        Ok(action) if !matches!(&action, Action::Call(call) if !driver.known.model.specifies(call)) =>
        {
            steps.push(line);
            driver.perform(&step, action).map(drop)
        }
        _ => {
            driver.known.memory = before;
            Ok(())
        }
    }
}
