//! Each operation that a store claims, as steps to interrupt or to race.

use super::every_kind::side_writes;
use crate::Capability;
use crate::harness::{Context, Driver};
use crate::layer::Call;
use crate::model::has_strict_lifecycle;
use crate::spec::{Action, Step, needs};

/// `$S` is a session with three entries, `$T` one that does not exist, and `$W` is different for
/// each writer. New entries have no parent, which another writer could remove.
const STEPS: &[&str] = &[
    "commit $S $Wa(parent=null)",
    "commit $T $Wa(parent=null)",
    "create $T",
    "delete $S",
    "fork $S $T",
    "fork $S $T at=e2",
    "import $S $Wa $Wb",
    "pop $S",
    "rewind $S e1",
    "update $S e2",
    "compact $S e2 $Wa",
    "annotate $S set($W 1)",
    "commit $S set(ui $W 1)",
    "commit $S; commit $S if-unchanged $Wa(parent=null)",
    "entries $S",
    "entries $S last=2",
    "open $S",
    "list",
    "list limit=1000",
    "export $S",
    "metadata $S",
    "value $S ui k",
    "values $S ui",
    "elements $S queue a",
    "usage $S",
    "totals $S",
    "projection $S latest",
    "alarm $S",
    "entry $S e2",
    "scan $S",
    "branch $S e3",
];

/// An operation, after any steps that lead up to it.
#[derive(Clone)]
pub(super) struct PreparedCall {
    steps: String,
    pub is_write: bool,
}

/// The sessions of one trial.
pub(super) struct Sessions {
    pub existing: String,
    pub new: String,
}

/// Every operation that the claims cover. The first is a commit of one entry.
pub(super) fn claimed(cx: &Context) -> Vec<PreparedCall> {
    let is_claimed = |need: &&str| need.parse().is_ok_and(|capability| cx.can(capability));
    let operation = |steps: &&str| {
        let (step, call) = outline(steps)?;
        let is_of_use = match &call {
            Call::Create { .. } => cx.can(Capability::Lifecycle),
            Call::Commit { .. } if steps.contains("$T") => !has_strict_lifecycle(cx.claims()),
            _ => true,
        };
        (is_of_use && needs::of_step(&step).iter().all(is_claimed))
            .then(|| PreparedCall { steps: (*steps).to_owned(), is_write: call.is_write() })
    };
    STEPS.iter().filter_map(operation).collect()
}

/// The commit of one entry, the batch, and then the rest.
pub(super) fn with_a_batch(cx: &Context) -> Vec<PreparedCall> {
    let mut all = claimed(cx);
    all.insert(1, batch(cx));
    all
}

/// A commit of several entries, and of each other kind of write.
pub(super) fn batch(cx: &Context) -> PreparedCall {
    let steps = format!("commit $S $Wa(parent=null) $Wb $Wc {}", side_writes(cx, "$Wa", 2));
    PreparedCall { steps, is_write: true }
}

fn outline(steps: &str) -> Option<(Step, Call)> {
    let step = Step::parse(&steps.rsplit("; ").next()?.replace('$', "")).ok()??;
    let Action::Call(call) = step.outline().ok()? else { return None };
    Some((step, call))
}

impl PreparedCall {
    pub fn is_import(&self) -> bool {
        self.steps.starts_with("import ")
    }

    /// Whether no step must come before it.
    pub fn stands_alone(&self) -> bool {
        !self.steps.contains(';')
    }

    /// The steps that must come before it.
    pub fn lead_up(&self, sessions: &Sessions) -> String {
        sessions.named_in(self.steps.rsplit_once("; ").map_or("", |(earlier, _)| earlier))
    }

    /// Its own step.
    pub fn text(&self, sessions: &Sessions, writer: &str) -> String {
        sessions.named_in(self.steps.rsplit("; ").next().unwrap_or_default()).replace("$W", writer)
    }

    /// A read of the log that it changes.
    pub fn reader(&self) -> Self {
        let session = if self.steps.contains("$T") { "$T" } else { "$S" };
        Self { steps: format!("entries {session}"), is_write: false }
    }
}

impl Sessions {
    pub fn of_trial(number: usize) -> Self {
        Self { existing: format!("s{number}"), new: format!("t{number}") }
    }

    /// The steps that write the session that exists. With `every_kind`, each read has something to lose.
    pub fn preparation(&self, cx: &Context, every_kind: bool) -> String {
        let beside = if every_kind { side_writes(cx, "e3", 1) } else { String::new() };
        let title = if every_kind { "annotate $S set(title 1)" } else { "" };
        self.named_in(&format!("create $S; commit $S e1 e2 e3 {beside}; {title}; flush"))
    }

    fn named_in(&self, steps: &str) -> String {
        steps.replace("$S", &self.existing).replace("$T", &self.new)
    }

    pub fn both(&self) -> [String; 2] {
        [self.existing.clone(), self.new.clone()]
    }

    /// Stops judging them, so that a trial costs the same however many came before.
    pub fn retire(self, driver: &mut Driver) {
        self.both().iter().for_each(|session| driver.known.model.forget(session));
    }
}

#[cfg(test)]
mod tests {
    use super::{STEPS, outline};
    use crate::layer::table::OPERATIONS;

    #[test]
    fn every_operation_on_stored_data_has_a_step() {
        let calls: Vec<_> = STEPS.iter().map(|steps| outline(steps).expect(steps).1).collect();
        let has_step = |method| calls.iter().any(|call| call.operation().method == method);
        let missing: Vec<_> =
            OPERATIONS.iter().map(|it| it.method).filter(|it| !has_step(*it)).collect();
        assert_eq!(missing, ["disconnect", "locate", "flush"]);
    }
}
