//! What a failure looked like.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::store::named;
use crate::text::printable;

/// The history that broke a rule. It displays as plain text.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// What was done, up to the step that went wrong.
    pub history: Vec<Happening>,
    /// Lines that start with `-` (due, and missing), `+` (returned, and not due) or a space.
    pub diff: Vec<String>,
    /// What was due, and whatever else is known.
    pub explanation: String,
    /// For a crash: what the store did to its disk, in order.
    pub timeline: Vec<Moment>,
    /// What usually breaks this rule.
    pub cause: Option<String>,
    /// A command that repeats the failure.
    pub rerun: Option<String>,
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
}

impl Happening {
    pub(crate) fn note(text: String) -> Self {
        Self { number: None, text, outcome: String::new() }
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
    /// Escapes whatever a terminal would act on.
    pub(crate) fn made_printable(mut self) -> Self {
        let steps = self.history.iter_mut().flat_map(|it| [&mut it.text, &mut it.outcome]);
        let labels = self.timeline.iter_mut().map(|moment| &mut moment.label);
        let prose =
            [&mut self.explanation].into_iter().chain(&mut self.cause).chain(&mut self.rerun);
        for text in steps.chain(labels).chain(&mut self.diff).chain(prose) {
            *text = printable(text);
        }
        self
    }

    fn history_lines(&self) -> Vec<String> {
        let steps = self.history.iter().filter(|it| it.number.is_some());
        let width = steps.map(|it| it.text.chars().count()).max().unwrap_or(0).clamp(34, 60);
        let line = |Happening { number, text, outcome }: &Happening| match number {
            Some(number) => format!("{number:>3}  {text:width$}  {outcome}"),
            None => format!("     -- {text} --"),
        };
        let diff = self.diff.iter().map(|line| format!("      {line}"));
        self.history.iter().map(line).chain(diff).collect()
    }

    fn timeline_lines(&self) -> Vec<String> {
        let line = |Moment { kind, label, lost }: &Moment| {
            format!("  {kind:8} {label}{}", if *lost { "   <- lost" } else { "" })
        };
        let title = self.timeline.first().map(|_| "On the disk:".to_owned());
        title.into_iter().chain(self.timeline.iter().map(line)).collect()
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = self.cause.iter().map(|cause| format!("Usual cause: {cause}"));
        let advice: Vec<_> =
            cause.chain(self.rerun.iter().map(|it| format!("Rerun: {it}"))).collect();
        let mut paragraphs = vec![
            self.history_lines().join("\n"),
            self.explanation.clone(),
            self.timeline_lines().join("\n"),
            advice.join("\n"),
        ];
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        f.write_str(&paragraphs.join("\n\n"))
    }
}
