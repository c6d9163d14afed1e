//! The suite as the `main` of a test binary.

use std::env;
use std::process::{Command, exit};
use std::sync::{Arc, Mutex};

use libtest_mimic::{Arguments, Completion, Failed, Trial};

use super::job::{Finished, Job};
use super::plan::Plan;
use super::{CannotRun, Suite};
use crate::report::{Outcome, RuleResult};
use crate::rules;
use crate::sync::Locked;

/// Holds a store's position, in a copy of the test binary that is to serve it.
const SERVE: &str = "SESSIONPROOF_SERVE";
const FREEZE: &str = "SESSIONPROOF_FREEZE";
const SEED: &str = "SESSIONPROOF_SEED";
const SET_UP: &str = "sessionproof::set-up";
const STILL_FAILING: &str = "sessionproof::known-failures-still-fail";

type Results = Mutex<Vec<(usize, Finished)>>;

pub(super) fn main(suite: Suite) -> ! {
    let position = env::var(SERVE).ok().and_then(|position| position.parse::<usize>().ok());
    let outcome = match position
        .and_then(|position| suite.sources.iter().chain(&suite.releases.earlier).nth(position))
    {
        Some(source) => source.serve().map(|()| 0).map_err(|cause| cause.to_string()),
        None => test(suite),
    };
    exit(outcome.unwrap_or_else(|cause| {
        eprintln!("error: {}", CannotRun(cause));
        2
    }))
}

fn test(suite: Suite) -> Result<i32, String> {
    crate::clean_up_on_interrupt();
    let arguments = Arguments::from_args();
    let plan = Arc::new(Plan::new(prepared(suite)?)?);
    let results: Arc<Results> = Arc::default();
    let set_up = set_up_trial(&plan);
    // A runner that gives each test a process of its own names it exactly.
    let stands_alone = arguments.exact && arguments.filter.is_some();
    let runs_set_up = !(arguments.list || arguments.ignored || arguments.is_filtered_out(&set_up));
    let judges_the_whole = runs_set_up && !stands_alone;
    let trials = (0..plan.jobs.len()).map(|job| trial(&plan, job, &results, &arguments));
    let trials = trials.chain([set_up]).chain(still_failing_trial(&plan));
    let conclusion = libtest_mimic::run(&arguments, trials.collect());
    let results = std::mem::take(&mut *results.locked());
    let any_ran = !results.is_empty();
    let report = plan.report(&results, |subject| subject.finish());
    if any_ran && !under_nextest() {
        report.backends.iter().for_each(|backend| eprintln!("{backend}"));
    }
    // Only now is it known which tests the runner's own filters left out.
    let unmet = if judges_the_whole { &report.problems[..] } else { &[] };
    unmet.iter().for_each(|problem| eprintln!("FAIL  {problem}"));
    Ok(if conclusion.has_failed() || !unmet.is_empty() { 101 } else { 0 })
}

fn prepared(mut suite: Suite) -> Result<Suite, String> {
    if let Ok(seed) = env::var(SEED) {
        suite.settings.seed =
            seed.parse().map_err(|_| format!("{SEED} is not a whole number: {seed}"))?;
    }
    if let Some(folder) = env::var_os(FREEZE).filter(|it| !it.is_empty()) {
        suite = suite.freeze(folder);
    }
    let this_binary =
        env::current_exe().map_err(|cause| format!("cannot find the test binary: {cause}"))?;
    for (position, source) in
        suite.sources.iter_mut().chain(&mut suite.releases.earlier).enumerate()
    {
        source.served_by((&*Command::new(&this_binary).env(SERVE, position.to_string())).into());
    }
    suite.settings.crash_folders.get_or_insert_with(env::temp_dir);
    let seed = suite.settings.seed;
    suite.rerun.get_or_insert_with(|| {
        Box::new(move |_, rule| format!("{SEED}={seed} cargo test ::{rule}"))
    });
    Ok(suite)
}

fn trial(plan: &Arc<Plan>, job: usize, results: &Arc<Results>, arguments: &Arguments) -> Trial {
    let name = format!("{}::{}", plan.names[plan.jobs[job].subject], plan.jobs[job].rule.id);
    // Under `cargo test`, the flag would hide a skip's reason.
    let ignored = match arguments.list {
        true => is_listed_as_ignored(plan, job),
        false => under_nextest() && arguments.ignored,
    };
    let (plan, results) = (Arc::clone(plan), Arc::clone(results));
    let run = move || {
        let finished = plan.jobs[job].run(&plan, None).map_err(CannotRun)?;
        let completion = completion(&plan, job, &finished.result);
        results.locked().push((job, finished));
        completion
    };
    Trial::ignorable_test(name, run).with_ignored_flag(ignored)
}

/// nextest shows a test as skipped only if the listing says so. The few short rules that a correct
/// store may leave unexercised are therefore tried while it lists them.
fn is_listed_as_ignored(plan: &Plan, position: usize) -> bool {
    let job = &plan.jobs[position];
    let is_a_harmless_skip = |result: &RuleResult| {
        result.outcome == Outcome::Skip
            && unmet(plan, Some((position, result))) == unmet(plan, None)
    };
    let turns_out_skipped = || {
        rules::MAY_GO_UNEXERCISED.contains(&job.rule.id.as_str())
            && job.run(plan, None).is_ok_and(|it| is_a_harmless_skip(&it.result))
    };
    job.skip_reason(&plan.suite).is_some()
        || (under_nextest() && (is_known_to_fail(plan, job) || turns_out_skipped()))
}

fn is_known_to_fail(plan: &Plan, job: &Job) -> bool {
    plan.known_failures.origin(&plan.names[job.subject], &job.rule.id).is_some()
}

fn completion(plan: &Plan, job: usize, result: &RuleResult) -> Result<Completion, Failed> {
    let (rule, detail) = (&result.rule, &result.detail);
    if result.is_not_measured() {
        let foreseen = unmet(plan, None);
        if let Some(problem) =
            unmet(plan, Some((job, result))).iter().find(|it| !foreseen.contains(it))
        {
            return Err(CannotRun(problem.clone()).into());
        }
    }
    match result.outcome {
        Outcome::Pass => Ok(Completion::Completed),
        Outcome::Fail | Outcome::UnexpectedPass => {
            Err(result.failure_text(&plan.names[plan.jobs[job].subject]).into())
        }
        outcome if under_nextest() => Err(format!(
            "{detail}\nnextest would show this {outcome} as a pass. Leave the rule out with -E 'not test({rule})'."
        )
        .into()),
        Outcome::Skip => Ok(Completion::ignored_with(detail)),
        Outcome::KnownFailure => Ok(Completion::ignored_with("a known failure")),
    }
}

/// The requirements that are unmet if every job ends as foreseen, but for the one that has `ended`.
/// The others may run in other processes.
fn unmet(plan: &Plan, ended: Option<(usize, &RuleResult)>) -> Vec<String> {
    let foreseen: Vec<_> = plan.jobs.iter().map(|job| plan.foreseen(job)).collect();
    plan.unmet(&ended.into_iter().chain(foreseen.iter().enumerate()).collect::<Vec<_>>())
}

/// Checks what belongs to no rule.
fn set_up_trial(plan: &Arc<Plan>) -> Trial {
    let plan = Arc::clone(plan);
    Trial::test(SET_UP, move || {
        let mut problems = [plan.problems.clone(), unmet(&plan, None)].concat();
        if plan.jobs.iter().all(|job| job.skip_reason(&plan.suite).is_some()) {
            problems.push("every rule is skipped".to_owned());
        }
        if problems.is_empty() { Ok(()) } else { Err(CannotRun(problems.join("\n")).into()) }
    })
}

/// Runs the known failures, which nextest is told to skip, so that one that passes is still noticed.
fn still_failing_trial(plan: &Arc<Plan>) -> Option<Trial> {
    let is_known = |job: &usize| is_known_to_fail(plan, &plan.jobs[*job]);
    let known: Vec<_> = (0..plan.jobs.len()).filter(is_known).collect();
    let plan = Arc::clone(plan);
    (under_nextest() && !known.is_empty()).then(|| {
        Trial::test(STILL_FAILING, move || {
            let mut problems = Vec::new();
            for job in known {
                let result = plan.jobs[job].run(&plan, None).map_err(CannotRun)?.result;
                if result.outcome.fails_the_run() {
                    problems.push(result.failure_text(&plan.names[plan.jobs[job].subject]));
                } else if result.is_not_measured() {
                    problems.extend(unmet(&plan, Some((job, &result))));
                }
            }
            if problems.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) }
        })
    })
}

fn under_nextest() -> bool {
    env::var_os("NEXTEST").is_some()
}
