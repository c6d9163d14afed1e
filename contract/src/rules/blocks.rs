//! A `steps` block as a plan.

use crate::Capability;
use crate::engine::{Act, Line, Plan, Site, Step, execute};
use crate::harness::{Context, Verdict};
use crate::layer::Call;
use crate::spec::{Action, Block};

/// Runs the block as written, and on a durable store again with a reconnect before every step,
/// since many faults hide behind a cache.
pub(super) fn check(cx: &Context, file: &str, block: &Block) -> Verdict {
    let actions: Vec<_> = block.iter().filter_map(|(_, step)| step.outline().ok()).collect();
    let is_made = |line: &Line| {
        cx.can(Capability::Lifecycle) || !matches!(line.outline(), Some(Call::Create { .. }))
    };
    let lines = block
        .iter()
        .map(|(number, step)| Line::written(step.clone(), file, *number))
        .filter(is_made);
    let steps: Vec<_> = lines.map(|line| vec![Step::from(Act::Line(line))]).collect();
    // A block that handles its own connections means them as written.
    let only_calls = actions.iter().all(|action| matches!(action, Action::Call(_)));
    for between in [""].into_iter().chain((only_calls && cx.is_durable()).then_some("reconnect")) {
        let mut plan = Plan::at(Site::Disk, cx.claims(), "connect");
        plan.has_own_process = actions.contains(&Action::Kill);
        plan.steps.extend(steps.join(&Step::all(cx.claims(), between)[..]));
        plan.steps.extend(Step::closing(cx.claims()));
        execute(cx, &plan)?;
    }
    Ok(())
}
