//! A line of the `steps` language, as part of a plan.

use std::sync::Arc;

use crate::harness::{Driver, Stop, Verdict};
use crate::layer::Call;
use crate::spec::{self, Action, needs};
use crate::{Capability, Claims, Durability, Payload};

#[derive(Clone)]
pub(crate) struct Line {
    pub step: spec::Step,
    /// Its entries get payloads of about this many bytes.
    padding: usize,
    /// Otherwise a `create` is left out where the session is known to exist.
    is_literal: bool,
    /// The file and the line of the Markdown rule that it stands on.
    pub source: Option<(Arc<str>, usize)>,
}

impl Line {
    pub fn literal(step: spec::Step) -> Self {
        Self { step, padding: 0, is_literal: true, source: None }
    }

    pub fn written(step: spec::Step, file: &str, number: usize) -> Self {
        Self { source: Some((file.into(), number)), ..Self::literal(step) }
    }

    /// A line that ends in `*N` gets payloads of N bytes. None if it is blank, or needs something
    /// that the store does not claim.
    pub fn claimed(claims: &Claims, source: &str) -> Option<Self> {
        let padded = source.rsplit_once('*');
        let padded = padded.and_then(|(text, bytes)| Some((text, bytes.trim().parse().ok()?)));
        let (text, padding) = padded.unwrap_or((source, 0));
        let step = spec::Step::parse(text).unwrap_or_else(|cause| panic!("`{text}`: {cause}"))?;
        let is_claimed = |need: &&str| {
            need.parse().ok().is_none_or(|capability| claims.can(capability))
                && need.parse().ok().is_none_or(|level: Durability| level <= claims.durability)
        };
        let is_covered = needs::of_step(&step).iter().all(is_claimed);
        is_covered.then_some(Self {
            padding,
            is_literal: step.expected.is_some(),
            source: None,
            step,
        })
    }

    /// Lines with semicolons between them.
    pub fn all(claims: &Claims, text: &str) -> Vec<Self> {
        text.split(';').filter_map(|source| Self::claimed(claims, source)).collect()
    }

    pub fn with_step(&self, step: spec::Step) -> Self {
        Self { step, ..self.clone() }
    }

    /// How a history shows it.
    pub fn text(&self) -> String {
        match self.padding {
            0 => self.step.text(),
            bytes => format!("{}  # payloads of {bytes} bytes", self.step.text()),
        }
    }

    /// Its call, with nothing filled in that depends on earlier steps.
    pub fn outline(&self) -> Option<Call> {
        if let Ok(Action::Call(call)) = self.step.outline() { Some(call) } else { None }
    }

    /// What to do at this point; nothing for a `create` that is not needed.
    pub fn resolve(&self, driver: &mut Driver) -> Verdict<Option<Action>> {
        let unresolved = |cause| {
            Stop::Trouble(match &self.source {
                Some((file, number)) => format!("{file}:{number}: {cause}"),
                None => format!("the step `{}`: {cause}", self.step.text()),
            })
        };
        let mut action = driver.resolve(&self.step).map_err(unresolved)?;
        match &mut action {
            Action::Call(Call::Create { session }) => {
                let is_needed = self.is_literal || !driver.known.model.exists(session);
                return Ok((is_needed && driver.can(Capability::Lifecycle)).then_some(action));
            }
            Action::Call(Call::Update { id, payload, .. }) if self.padding > 0 => {
                *payload = padded(id, self.padding);
            }
            Action::Call(call) if self.padding > 0 => {
                call.entries_mut().for_each(|it| it.payload = padded(&it.id, self.padding));
            }
            _ => {}
        }
        Ok(Some(action))
    }
}

/// Text in which no two sectors are alike, and most byte offsets fall inside a UTF-8 character.
fn padded(id: &str, bytes: usize) -> Payload {
    let mut text = String::new();
    while text.len() < bytes {
        text += &format!("{id}.{}日本語の文章です。", text.len());
    }
    serde_json::json!({ "text": text }).to_string().into()
}
