//! Histories that are made up, judged by the model, and shrunk when they fail.

pub(super) mod strategy;
mod templates;

use super::Table;
use crate::engine::{Act, Executor, Line, Plan, Site, Step, shrunk};
use crate::harness::{Context, Depth, Driver, Stop, Verdict};
use crate::spec::{self, Action};
use crate::text::counted;

pub(super) const RULES: Table =
    &[("generated.log", |cx| explore(cx, false)), ("generated.everything", |cx| explore(cx, true))];

fn explore(cx: &Context, beside_the_log: bool) -> Verdict {
    let cases = cx.run.samples(60, 1_500);
    for history in
        strategy::values(cx, templates::histories(cx.claims(), beside_the_log)).take(cases)
    {
        let mut plan = Plan::at(Site::Fast(Depth::Deep), cx.claims(), "connect");
        if let Err(stop) = play(cx, &mut plan, &history) {
            plan.steps.extend(Step::closing(cx.claims()));
            let (plan, stop) = shrunk(cx, &plan, stop);
            return Err(stop.explained(as_a_spec(&plan)));
        }
    }
    cx.run.remark(format!("{cases} histories"));
    Ok(())
}

/// Fills in each template from what the steps before it have left, and adds it to the plan.
fn play(cx: &Context, plan: &mut Plan, history: &[String]) -> Verdict {
    let (mut executor, mut blanks) = (Executor::after(cx, plan)?, templates::Blanks::default());
    for template in history {
        let Some(text) = blanks.fill(template, &executor.driver.known.model) else { continue };
        let step = spec::Step::parse(&text)
            .map_err(|it| Stop::Trouble(format!("the step `{text}`: {it}")))?;
        if let Some(step) = step.filter(|step| is_specified(&mut executor.driver, step)) {
            plan.steps.push(Act::Line(Line::literal(step)).into());
            executor.play(&plan.steps[plan.steps.len() - 1..])?;
        }
    }
    executor.play(&Step::closing(cx.claims()))
}

/// Whether all that the step refers to is there, and the contract says what it does.
fn is_specified(driver: &mut Driver, step: &spec::Step) -> bool {
    let before = driver.known.memory.clone();
    let resolved = driver.resolve(step);
    driver.known.memory = before;
    resolved.is_ok_and(
        |action| !matches!(action, Action::Call(call) if !driver.known.model.specifies(&call)),
    )
}

fn as_a_spec(plan: &Plan) -> String {
    let text = |step: &Step| if let Act::Line(line) = &step.act { Some(line.text()) } else { None };
    let mut steps: Vec<_> = plan.steps.iter().filter_map(text).collect();
    // Every block ends in one by itself.
    steps.pop_if(|last| last == "reconnect");
    format!(
        "To replay these {}, save this as a file and pass it to --spec:\n\n## `replay.case`\n\n```steps\n{}\n```",
        counted(steps.len(), "step"),
        steps.join("\n")
    )
}
