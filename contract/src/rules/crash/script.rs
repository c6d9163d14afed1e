//! What a store is asked to do while it is recorded.

use std::collections::BTreeSet;

use sessionproof_faults::Fault;

use super::migration::OldData;
use crate::harness::{Answered, Driver, Verdict};
use crate::layer::Call;
use crate::model::Tolerance;
use crate::spec::{self, needs};
use crate::{Capability, Claims, Payload, Write};

/// Steps before a recording, and steps within it.
#[derive(Clone)]
pub(super) struct Script {
    /// Ends in a disconnect, and counts as durable. If it is empty, the place starts empty.
    pub setup: Vec<Step>,
    pub steps: Vec<Step>,
    /// Takes the place of `setup`.
    pub old_data: Option<OldData>,
    /// A crash may undo acknowledged steps, as long as it leaves an earlier state.
    pub may_roll_back: bool,
    /// Judges a step only if no earlier one made the same kinds of file call.
    pub unusual_only: bool,
    /// A step may make hundreds of file calls, so only a sample of them is crashed or failed.
    pub is_long: bool,
    /// After the steps, another process must be able to write to this session.
    pub second_writer: Option<String>,
}

#[derive(Clone)]
pub(super) struct Step {
    pub act: Act,
    /// Crashes and faults are tried here. The other steps only lead up to these, or follow them.
    pub judged: bool,
    pub strike: Option<Strike>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Act {
    Connect,
    Disconnect,
    /// Reads everything back.
    Audit,
    Line(Line),
}

/// A line of the `steps` language, whose entries are padded to about this many bytes.
#[derive(Clone, PartialEq)]
pub(super) struct Line {
    text: String,
    padding: usize,
}

/// A fault for one of a step's file calls.
#[derive(Clone, Copy)]
pub(super) struct Strike {
    pub fault: Fault,
    /// How many of the calls that could suffer this fault succeed before it strikes.
    pub spared: usize,
    /// It also strikes the calls that follow, until the step is answered.
    pub lasting: bool,
}

impl Script {
    /// `setup` and `work` are steps separated by semicolons. A step that ends in `*N` gets payloads
    /// of N bytes. Steps that need an unclaimed capability are left out. Every step of `work` is
    /// judged, and so is the closing disconnect.
    pub fn new(claims: &Claims, setup: &str, work: &str) -> Self {
        let mut steps = vec![Step { judged: false, ..Step::new(Act::Connect) }];
        let work = Step::lines(claims, work);
        let count = work.len();
        for (index, step) in work.into_iter().enumerate() {
            steps.push(step);
            // Some flushes then cover one write, and some two.
            if index % 2 == 0 || index + 1 == count {
                steps.extend(Step::lines(claims, "flush"));
            }
        }
        steps.push(Step::new(Act::Disconnect));
        Self {
            setup: Step::lines(claims, setup),
            steps,
            old_data: None,
            may_roll_back: false,
            unusual_only: false,
            is_long: false,
            second_writer: None,
        }
    }

    /// Judges the steps at these positions, and no others.
    pub fn judging(mut self, judged: impl Fn(usize) -> bool) -> Self {
        self.steps.iter_mut().enumerate().for_each(|(index, step)| step.judged = judged(index));
        self
    }

    /// The strike, and the position of its step.
    pub fn strike(&self) -> Option<(usize, Strike)> {
        self.steps.iter().enumerate().find_map(|(position, step)| Some((position, step.strike?)))
    }

    pub fn without_strike(&self) -> Self {
        let mut script = self.clone();
        script.steps.iter_mut().for_each(|step| step.strike = None);
        script
    }

    /// The sessions that the judged steps change; `s1` if there are none.
    pub fn sessions(&self) -> Vec<String> {
        let named: BTreeSet<_> =
            self.steps.iter().filter(|step| step.judged).filter_map(Step::session).collect();
        if named.is_empty() { vec!["s1".to_owned()] } else { named.into_iter().collect() }
    }

    /// The session that was last changed at this position; `s1` if there is none.
    pub fn session_at(&self, position: usize) -> String {
        let changed = self.steps[..=position].iter().rev().find_map(Step::session);
        changed.unwrap_or_else(|| "s1".to_owned())
    }

    /// Drops the work after this position, but for the flush that acknowledges it.
    pub fn ending_after(mut self, position: usize) -> Self {
        let flushes = self.steps[position + 1..].iter().take_while(|step| step.is_flush()).count();
        let disconnect = self.steps.len() - 1;
        self.steps.drain((position + 1 + flushes).min(disconnect)..disconnect);
        self
    }
}

/// Runs steps that are written as for [`Script::new`], and gives the calls that succeeded.
pub(in crate::rules) fn run_lines(driver: &mut Driver, text: &str) -> Verdict<Vec<Answered>> {
    run_steps(driver, &Step::lines(driver.link.cx.claims(), text))
}

pub(super) fn run_steps(driver: &mut Driver, steps: &[Step]) -> Verdict<Vec<Answered>> {
    let mut answered = Vec::new();
    for step in steps {
        if let Act::Line(line) = &step.act
            && let Some(call) = line.call(driver)?
            && let Ok(reply) = driver.call(&line.shown(), &call, Tolerance::Strict)?
        {
            let owner = driver.link.owner.clone();
            answered.push(Answered { owner: owner.clone(), call, reply });
            let model = &driver.known.model;
            let renamed = model.sessions().find(|id| model.awaits_ids(id)).map(str::to_owned);
            if let Some(session) = renamed {
                let text = format!("entries {}", crate::spec::word(&session));
                let call = Call::Entries { session };
                let read = driver.call(&text, &call, Tolerance::Strict)?;
                answered.extend(read.map(|reply| Answered { owner, call, reply }));
            }
        }
    }
    Ok(answered)
}

impl Step {
    pub fn new(act: Act) -> Self {
        Self { act, judged: true, strike: None }
    }

    pub fn lines(claims: &Claims, text: &str) -> Vec<Self> {
        let lines = text.split(';').map(Line::new).filter(|line| line.is_covered_by(claims));
        lines.map(|line| Self::new(Act::Line(line))).collect()
    }

    fn is_flush(&self) -> bool {
        matches!(&self.act, Act::Line(line) if line.text == "flush")
    }

    /// The session that the step changes.
    fn session(&self) -> Option<String> {
        let Act::Line(line) = &self.act else { return None };
        match spec::Step::parse(&line.text).ok()??.outline().ok()? {
            spec::Action::Call(call) => call.session().map(str::to_owned),
            _ => None,
        }
    }
}

impl Line {
    fn new(source: &str) -> Self {
        let padded = source
            .rsplit_once('*')
            .and_then(|(text, bytes)| Some((text, bytes.trim().parse().ok()?)));
        let (text, padding) = padded.unwrap_or((source, 0));
        Self { text: text.trim().to_owned(), padding }
    }

    fn is_covered_by(&self, claims: &Claims) -> bool {
        let claimed = |need: &&str| need.parse().is_ok_and(|capability| claims.can(capability));
        match spec::Step::parse(&self.text) {
            Ok(Some(step)) => needs::of_step(&step).iter().all(claimed),
            Ok(None) => false,
            // Kept, so that running it reports the mistake.
            Err(_) => true,
        }
    }

    /// How a history shows it.
    pub fn shown(&self) -> String {
        match self.padding {
            0 => self.text.clone(),
            bytes => format!("{}  # payloads of {bytes} bytes", self.text),
        }
    }

    /// The call to make; none for a `create` that is not needed.
    pub fn call(&self, driver: &mut Driver) -> Verdict<Option<Call>> {
        if self.text.starts_with("owner ") {
            return driver.steps(&self.text).map(|()| None);
        }
        let mut call = driver.plan(&self.text)?;
        let entries = match &mut call {
            Call::Create { session } => {
                let needed =
                    driver.can(Capability::Lifecycle) && !driver.known.model.exists(session);
                return Ok(needed.then_some(call));
            }
            Call::Update { id, payload, .. } if self.padding > 0 => {
                *payload = padded(id, self.padding);
                Vec::new()
            }
            Call::Import { entries, .. } | Call::Compact { entries, .. } => {
                entries.iter_mut().collect()
            }
            Call::Commit { writes, .. } => writes
                .iter_mut()
                .filter_map(|it| if let Write::Entry(entry) = it { Some(entry) } else { None })
                .collect(),
            _ => Vec::new(),
        };
        for entry in entries.into_iter().filter(|_| self.padding > 0) {
            entry.payload = padded(&entry.id, self.padding);
        }
        Ok(Some(call))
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
