//! The suite as the `main` of a test binary.

use std::env;
use std::process::{Command, exit};
use std::sync::{Arc, Mutex};

use libtest_mimic::{Arguments, Completion, Failed, Trial};

use super::coverage::Coverage;
use super::job::Finished;
use super::plan::Plan;
use super::{CannotRun, Suite};
use crate::report::{Outcome, RuleResult};
use crate::sync::Locked;

/// Holds a store's position, in a copy of the test binary that is to serve it.
const SERVE: &str = "SESSIONPROOF_SERVE";
const SEED: &str = "SESSIONPROOF_SEED";

type Results = Mutex<Vec<(usize, Finished)>>;

pub(super) fn main(suite: Suite) -> ! {
    let position = env::var(SERVE).ok().and_then(|position| position.parse::<usize>().ok());
    let outcome = match position.and_then(|position| suite.sources.get(position)) {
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
    let trials = (0..plan.jobs.len()).map(|job| trial(&plan, job, &results, arguments.list));
    let conclusion = libtest_mimic::run(&arguments, trials.chain([set_up_trial(&plan)]).collect());
    let results = std::mem::take(&mut *results.locked());
    let any_ran = !results.is_empty();
    let report = plan.report(results);
    if any_ran && !under_nextest() {
        report.backends.iter().for_each(|backend| eprintln!("{backend}"));
    }
    Ok(if conclusion.has_failed() { 101 } else { 0 })
}

fn prepared(mut suite: Suite) -> Result<Suite, String> {
    if let Ok(seed) = env::var(SEED) {
        suite.settings.seed =
            seed.parse().map_err(|_| format!("{SEED} is not a whole number: {seed}"))?;
    }
    let this_binary =
        env::current_exe().map_err(|cause| format!("cannot find the test binary: {cause}"))?;
    for (position, source) in suite.sources.iter_mut().enumerate() {
        source.served_by((&*Command::new(&this_binary).env(SERVE, position.to_string())).into());
    }
    suite.settings.crash_folders.get_or_insert_with(env::temp_dir);
    let seed = suite.settings.seed;
    suite.rerun.get_or_insert_with(|| {
        Box::new(move |_, rule| format!("{SEED}={seed} cargo test ::{rule}"))
    });
    Ok(suite)
}

fn trial(plan: &Arc<Plan>, job: usize, results: &Arc<Results>, listing: bool) -> Trial {
    let name = format!("{}::{}", plan.names[plan.jobs[job].subject], plan.jobs[job].rule.id);
    // The flag is how nextest learns of a skip. When running, it would hide the reason.
    let ignored = listing && plan.jobs[job].skip_reason(plan).is_some();
    let (plan, results) = (Arc::clone(plan), Arc::clone(results));
    let run = move || {
        let finished = plan.jobs[job].run(&plan).map_err(CannotRun)?;
        let completion = completion(&plan, job, &finished.result);
        results.locked().push((job, finished));
        completion
    };
    Trial::ignorable_test(name, run).with_ignored_flag(ignored)
}

fn completion(plan: &Plan, job: usize, result: &RuleResult) -> Result<Completion, Failed> {
    let (job, detail) = (&plan.jobs[job], &result.detail);
    let required = plan
        .suite
        .required
        .iter()
        .find(|claim| plan.subjects[job.subject].measures(&job.rule, claim));
    match (result.outcome, required) {
        (Outcome::Skip, Some(claim)) if result.not_measured().is_some() => {
            Err(format!("`{claim}` is required, and this rule was {detail}").into())
        }
        (Outcome::Skip, _) if under_nextest() => Err(format!(
            "{detail}\nnextest would show this skip as a pass. Leave the rule out with -E 'not test({})'.",
            result.rule
        )
        .into()),
        (Outcome::Skip, _) => Ok(Completion::ignored_with(detail)),
        (Outcome::KnownFailure, _) => Ok(Completion::ignored_with("a known failure")),
        (Outcome::Pass, _) => Ok(Completion::Completed),
        (Outcome::Fail | Outcome::UnexpectedPass, _) => Err(result.failure_text(&plan.names[job.subject]).into()),
    }
}

/// Checks what belongs to no rule. It judges by the plan, since the rules may run in other processes.
fn set_up_trial(plan: &Arc<Plan>) -> Trial {
    let plan = Arc::clone(plan);
    Trial::test("sessionproof::set-up", move || {
        let foreseen: Vec<_> = plan.jobs.iter().map(|job| (job, job.foreseen(&plan))).collect();
        let mut problems = plan.problems.clone();
        for (position, (subject, name)) in plan.subjects.iter().zip(&plan.names).enumerate() {
            let own = foreseen.iter().filter(|(job, _)| job.subject == position);
            let results = own.map(|(job, result)| (&*job.rule, result)).collect();
            let coverage = Coverage { subject: &**subject, results };
            problems
                .extend(plan.suite.required.iter().filter_map(|claim| coverage.unmet(name, claim)));
        }
        if foreseen.iter().all(|(_, result)| result.outcome == Outcome::Skip) {
            problems.push("every rule is skipped".to_owned());
        }
        if problems.is_empty() { Ok(()) } else { Err(CannotRun(problems.join("\n")).into()) }
    })
}

fn under_nextest() -> bool {
    env::var_os("NEXTEST").is_some()
}
