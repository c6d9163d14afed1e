//! Running a job, on a thread that may panic or never return.

use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::budget::{Budget, out_of_time};
use super::job::{Finished, Job};
use super::plan::Plan;
use super::subject::Subject;
use crate::ErrorKind;
use crate::harness::{Failure, Run, Stop, Verdict};
use crate::history::{self, Step, Wrong};
use crate::machine::Stopwatch;
use crate::report::{Evidence, Outcome, RuleResult, SkipReason};
use crate::secrets::masked_line;
use crate::sync::{Locked, catching};
use crate::text::printable;

/// A stack overflow would end every rule, and stores parse deeply nested payloads on this thread.
const STACK_BYTES: usize = 256 << 20;
const WATCH_INTERVAL: Duration = Duration::from_millis(50);
const INTERMITTENT: &str = "Intermittent: this happened once, and not when it was repeated.";
const PLAINEST_USE: &str = "A store must connect, commit one entry and read it. No other rule means anything until it does.";
const OUT_OF_ORDER: &str = "the store cannot connect, commit and read";

impl Job {
    /// An error is the harness's own trouble.
    pub fn run(&self, plan: &Plan, budget: Option<Budget>) -> Result<Finished, String> {
        let mut result = plan.foreseen(self);
        if result.outcome == Outcome::Skip {
            return Ok(Finished { result, crash_states: 0 });
        }
        let started = Instant::now();
        let name = &plan.names[self.subject];
        let mut listed_at = plan.known_failures.origin(name, &self.rule.id);
        let run = Run::new(plan.suite.settings.clone(), self.rule.id.clone());
        let known_causes = plan.known_failures.causes(name, &self.rule.id);
        let (expected_to_fail, known_causes) =
            (known_causes.is_none(), known_causes.unwrap_or_default());
        let run = Arc::new(Run { expected_to_fail, known_causes, ..run });
        let (rule, out_of_order) = (self.rule.clone(), &plan.out_of_order[self.subject]);
        let left_out = || Err(Stop::NotMeasured(SkipReason::StoreFails.because(OUT_OF_ORDER)));
        let mut verdict = match out_of_order.get() {
            Some(true) => left_out(),
            _ if budget.is_some_and(|it| it.is_spent()) => cut_short(&run),
            _ => supervise(plan, self, &run, budget, move |subject, run| subject.check(&rule, run)),
        };
        let mut plainest = None;
        if verdict.as_ref().is_err_and(Stop::ends_in_an_error) {
            out_of_order.get_or_init(|| plainest.insert(self.plainest_failure(plan)).is_some());
        }
        if let Some(stop) = plainest.flatten() {
            (verdict, listed_at, result.summary) = (Err(stop), None, PLAINEST_USE.to_owned());
        } else if out_of_order.get() == Some(&true) && matches!(verdict, Err(Stop::Fail(_))) {
            verdict = left_out();
        }
        let (outcome, detail) = match (verdict, listed_at) {
            (Ok(()), None) => (Outcome::Pass, run.remark.locked().clone()),
            (Ok(()), Some(origin)) => (
                Outcome::UnexpectedPass,
                format!("The rule held, but {origin} lists it as a known failure."),
            ),
            (Err(Stop::NotMeasured(skip)), _) => {
                (result.skip_reason, result.untraced) = (Some(skip.reason), skip.untraced);
                (Outcome::Skip, skip.to_string())
            }
            (Err(Stop::Trouble(cause)), _) => {
                return Err(format!("{name}::{}: {cause}", self.rule.id));
            }
            (Err(Stop::Fail(failure)), _) => {
                result.source = self.source(failure.line.unwrap_or(self.rule.line));
                result.survival_tested = failure.survival_tested;
                result.intermittent = failure.intermittent;
                let mut all = self.evidence(plan, *failure)?;
                for evidence in &mut all {
                    // A signature that was cut short would pass for that of a new fault.
                    let is_unnamed = run.may_go_on().is_err() && evidence.diagnosis.is_none();
                    evidence.known = listed_at.is_some() && (is_unnamed || run.knows(&evidence.id));
                    if run.expected_to_fail || is_unnamed {
                        evidence.id.clear();
                    }
                }
                all.sort_by_key(|it| it.known);
                if let Some(origin) = listed_at {
                    for new in all.iter_mut().filter(|it| !it.known) {
                        let (origin, id) = (printable(origin), new.id.clone());
                        new.explain(&format!("{origin} lists this rule, but not for `{id}`."));
                    }
                }
                let outcome = if all[0].known { Outcome::KnownFailure } else { Outcome::Fail };
                let texts: Vec<_> = all.iter().map(Evidence::to_string).collect();
                (result.further_evidence, result.evidence) = (all.split_off(1), all.pop());
                (outcome, texts.join("\n\nIt also fails for another cause:\n\n"))
            }
        };
        result = RuleResult {
            outcome,
            detail: printable(&detail),
            duration: started.elapsed(),
            ..result
        };
        Ok(Finished { result, crash_states: run.crash_states.load(Ordering::Relaxed) })
    }

    /// How the plainest use of the subject fails, if it does so every time.
    fn plainest_failure(&self, plan: &Plan) -> Option<Stop> {
        let attempt = || {
            let run = Arc::new(Run::new(plan.suite.settings.clone(), self.rule.id.clone()));
            supervise(plan, self, &run, None, Subject::plainest_use)
                .err()
                .filter(Stop::ends_in_an_error)
        };
        let first = attempt()?;
        // To repeat a hang would take the whole time limit again.
        if first.is_hang() { Some(first) } else { attempt() }
    }

    /// One for each cause.
    fn evidence(&self, plan: &Plan, mut failure: Failure) -> Result<Vec<Evidence>, String> {
        if failure.intermittent {
            failure.evidence.explain(INTERMITTENT);
        }
        // The usual cause would mislead about a store that gave no answer, threw, or just does not
        // work, or whose readers alone go wrong. A binding says what it found wrong, and a recording
        // has been searched for its causes already.
        let failed = |step: &Step| step.outcome == history::Outcome::Error(ErrorKind::Io);
        let never_worked = failure.last_step().is_some()
            && failure.steps().all(|it| failed(it) || it.text.is_empty());
        let threw = failure.evidence.stack.is_some() && failure.last_step().is_some_and(failed);
        let is_a_reader = failure.last_step().is_some_and(|it| it.span.is_some())
            && failure.wrong != Wrong::NoOrder;
        let typical = failure.breakdown.is_none()
            && !(never_worked || threw || is_a_reader)
            && !matches!(failure.wrong, Wrong::Misread(_))
            && failure.evidence.timeline.is_empty()
            && failure.evidence.diagnosis.is_none()
            && plan.out_of_order[self.subject].get() != Some(&true);
        let complete = |evidence: Evidence| Evidence {
            cause: evidence.cause.clone().or(self.rule.cause.clone().filter(|_| typical)),
            rerun: plan
                .suite
                .rerun
                .as_ref()
                .map(|command| masked_line(command(self.subject, &self.rule.id))),
            ..evidence
        };
        let all =
            [&failure].into_iter().chain(&failure.further).map(|it| it.evidence(&self.rule.id));
        all.map(complete).map(Evidence::made_printable).collect()
    }
}

fn supervise(
    plan: &Plan,
    job: &Job,
    run: &Arc<Run>,
    budget: Option<Budget>,
    check: impl FnOnce(Arc<dyn Subject>, &Run) -> Verdict + Send + 'static,
) -> Verdict {
    let subject = Arc::clone(&plan.subjects[job.subject]);
    let (sender, verdict) = mpsc::channel();
    let (shared, on_trial) = (Arc::clone(run), Arc::clone(&subject));
    let thread = std::thread::Builder::new().name(job.rule.id.clone()).stack_size(STACK_BYTES);
    thread
        .spawn(move || {
            let checked = catching(|| check(on_trial, &shared));
            // Nobody listens once the thread is abandoned.
            let _ = sender.send(checked);
        })
        .map_err(|cause| Stop::Trouble(format!("cannot start a thread: {cause}")))?;
    let (since, mut is_void) = (Stopwatch::start(), false);
    loop {
        match verdict.recv_timeout(WATCH_INTERVAL) {
            Ok(_) if is_void => return cut_short(run),
            Ok(Ok(checked)) => return checked,
            Ok(Err(panic)) => return Err(Stop::Trouble(format!("the harness panicked: {panic}"))),
            Err(_) => {}
        }
        let (name, states) = (&plan.names[job.subject], run.crash_states.load(Ordering::Relaxed));
        plan.suite.under_way.iter().for_each(|tell| tell(name, &job.rule.id, states));
        if run.may_go_on().is_ok()
            && budget.is_some_and(|it| it.cuts(&job.rule, run, since.elapsed()))
        {
            is_void = !run.has_failed.load(Ordering::SeqCst);
            run.is_cut.store(true, Ordering::SeqCst);
        } else if is_void && budget.is_some_and(|it| it.is_overdrawn()) {
            run.watch.abandon();
            return cut_short(run);
        }
        if let Some(stop) = run.watch.overdue(run.settings.timeout) {
            run.watch.abandon();
            return Err(subject.after_a_hang(run, stop));
        }
    }
}

fn cut_short(run: &Run) -> Verdict {
    Err(Stop::NotMeasured(out_of_time(run.crash_states.load(Ordering::Relaxed))))
}
