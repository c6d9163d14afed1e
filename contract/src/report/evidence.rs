//! What a failure looked like.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sessionproof_faults::CrashState;

use super::{Diagnosis, Harm};
use crate::store::named;
use crate::text::printable;

/// The history that broke a rule. It displays as plain text.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Evidence {
    /// Tells this fault from the others that break the same rule, and is the same in every run. It
    /// is empty if the rule was not searched for its cause, since it may fail for any.
    #[serde(default)]
    pub id: String,
    /// The fault in one sentence, unless the rule's summary says it best.
    #[serde(default)]
    pub title: Option<String>,
    /// Failures share a cause only if they have one id, and one of these.
    #[serde(default)]
    pub(crate) site: Option<String>,
    /// What was done, up to the step that went wrong.
    pub history: Vec<Happening>,
    /// Lines that start with `-` (due, and missing), `+` (returned, and not due) or a space.
    pub diff: Vec<String>,
    /// What was due, and whatever else is known.
    pub explanation: String,
    /// For a crash: what the store did to its disk, in order.
    pub timeline: Vec<Moment>,
    /// The cause, if it could be derived.
    pub diagnosis: Option<Diagnosis>,
    /// The exception behind the store's error, with its stack and its causes.
    pub stack: Option<String>,
    /// The `FILE:LINE` in the store that the exception came from.
    pub raised_at: Option<String>,
    /// What usually breaks this rule. It is a guess, and left out where more is known.
    pub cause: Option<String>,
    /// A command that repeats the failure.
    pub rerun: Option<String>,
    /// A known-failures file lists the rule for this cause.
    #[serde(default)]
    pub known: bool,
    /// It shows neither a cause nor wrong data, but a call that may have tripped over such data.
    #[serde(default)]
    pub(crate) indirect: bool,
    #[serde(default)]
    pub(crate) harm: Harm,
    #[serde(skip)]
    pub(crate) exhibits: Exhibits,
}

/// What a bug report holds beside the text.
#[derive(Clone, Default)]
pub(crate) struct Exhibits {
    pub crash: Option<Arc<CrashState>>,
    /// Lines of JSON that `replay.py` can repeat, from an empty folder or else from the crash.
    pub transcript: Option<Vec<Arc<str>>>,
}

impl fmt::Debug for Exhibits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exhibits").finish_non_exhaustive()
    }
}

/// A line of a history.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Happening {
    /// A step's number; none for something that the harness did between steps.
    pub number: Option<usize>,
    /// The step, or what the harness did.
    pub text: String,
    /// How a step ended.
    pub outcome: String,
    /// When it took place, if it was part of a race.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub race: Option<Overlap>,
}

/// The place of a call in a race. One call came before another if it ended before that began.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Overlap {
    /// The client that made it, counting from 1.
    pub client: usize,
    /// The tick of the race's clock at which it was sent.
    pub began: u64,
    /// The tick at which it was answered.
    pub ended: u64,
}

impl Happening {
    pub(crate) fn note(text: String) -> Self {
        Self { number: None, text, outcome: String::new(), race: None }
    }
}

/// A point on a crash's timeline.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Moment {
    /// What happened.
    pub kind: MomentKind,
    /// The request or the system call, in words.
    pub label: String,
    /// The crash undid it, wholly or in part.
    pub lost: bool,
    /// The `FILE:LINE` in the store that made the call.
    pub location: Option<String>,
}

named! {
    /// What can happen on a crash's timeline.
    MomentKind, "a kind of moment" {
        /// The harness sent a request.
        Request = "request",
        /// The store answered it.
        Ack = "ack",
        /// A file's contents or size changed.
        Write = "write",
        /// A file or a folder was synced.
        Sync = "sync",
        /// A name was made, moved or removed.
        Name = "name",
        /// The harness made a call fail.
        Fault = "fault",
        /// The process died, or the power failed.
        Cut = "cut",
    }
}

impl Evidence {
    /// Makes all of its text [`printable`], in whatever field.
    pub(crate) fn made_printable(self) -> Result<Self, String> {
        let unfit = |cause| format!("cannot mask the secrets in a failure: {cause}");
        let mut json = serde_json::to_value(&self).map_err(unfit)?;
        if !crate::secrets::change_strings(&mut json, printable) {
            return Ok(self);
        }
        Ok(Self { exhibits: self.exhibits, ..Self::deserialize(json).map_err(unfit)? })
    }

    /// Adds a paragraph to the explanation.
    pub(crate) fn explain(&mut self, more: &str) {
        self.explanation = format!("{}\n{more}", self.explanation).trim().to_owned();
    }

    pub(crate) fn has_an_injected_fault(&self) -> bool {
        self.timeline.iter().any(|it| it.kind == MomentKind::Fault)
    }

    fn history_lines(&self) -> Vec<String> {
        let steps = self.history.iter().filter(|it| it.number.is_some());
        let width = steps.map(|it| it.text.chars().count()).max().unwrap_or(0).clamp(34, 60);
        let line = |Happening { number, text, outcome, .. }: &Happening| match number {
            Some(number) => format!("{number:>3}  {text:width$}  {outcome}"),
            None => format!("     -- {text} --"),
        };
        let diff = self.diff.iter().map(|line| format!("      {line}"));
        self.history.iter().map(line).chain(diff).collect()
    }

    fn timeline_lines(&self) -> Vec<String> {
        let locations = self.timeline.iter().flat_map(|it| &it.location);
        let width = locations.map(|it| it.chars().count() + 2).max().unwrap_or(0);
        let line = |Moment { kind, label, lost, location }: &Moment| {
            let (location, fate) = (location.as_deref(), if *lost { "   <- lost" } else { "" });
            format!("  {:width$}{kind:8} {label}{fate}", location.unwrap_or_default())
        };
        let title = self.timeline.first().map(|_| "On the disk:".to_owned());
        title.into_iter().chain(self.timeline.iter().map(line)).collect()
    }
}

/// With `{:#}`, the title of the diagnosis is left out.
impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut advice = Vec::new();
        if let Some(Diagnosis { title, location, fix, proof, .. }) = &self.diagnosis {
            let at = location.as_ref().map(|it| format!("   {it}")).unwrap_or_default();
            advice.extend((!f.alternate()).then(|| format!("Cause: {title}{at}")));
            advice.push(format!("Fix: {fix} {proof}"));
        }
        advice.extend(self.cause.iter().map(|cause| format!("Usual cause: {cause}")));
        advice.extend(self.rerun.iter().map(|it| format!("Rerun: {it}")));
        let stack = self.stack.iter().flat_map(|it| it.lines()).map(|line| format!("  | {line}"));
        let mut paragraphs = vec![
            self.history_lines().join("\n"),
            self.explanation.clone(),
            stack.collect::<Vec<_>>().join("\n"),
            self.timeline_lines().join("\n"),
            advice.join("\n"),
        ];
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        f.write_str(&paragraphs.join("\n\n"))
    }
}
