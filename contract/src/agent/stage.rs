//! One session in a sandbox: starts its turns, waits for their moves, and judges each request.

use std::process::ExitStatus;
use std::time::Duration;

use sessionproof_faults::Recorder;
use sessionproof_model_server::{Exchange, Reply, Request, Unserved};

use super::child::{Child, Output};
use super::flaw::{Flaw, Found, Occasion};
use super::habits::Agent;
use super::ledger::{Item, Kind, Ledger, Standing};
use super::oracle::{Judgement, Transcript, judge};
use super::program::Entry;
use super::sandbox::Sandbox;
use super::toolbox::Toolbox;
use super::wording::Prose;
use crate::harness::{Run, Stop, Verdict};
use crate::history::{FaultKind, History, Outcome};
use crate::machine::{Stopwatch, is_busy};

const POLL: Duration = Duration::from_millis(4);
/// How often the program's threads are looked at.
const LOOK: Duration = Duration::from_millis(25);
/// A program that still uses the processor gets this many times the limit.
const PATIENCE_WITH_WORK: u32 = 4;

/// All that a stage can be set up again from, beside the files.
#[derive(Clone)]
pub(super) struct Scene {
    pub ledger: Ledger,
    /// It is shared, so a stage branches it.
    pub history: History,
    pub session: String,
}

pub(super) struct Stage<'a> {
    pub agent: &'a Agent,
    pub sandbox: &'a Sandbox,
    pub ledger: Ledger,
    pub history: History,
    pub session: String,
    pub toolbox: Toolbox,
    pub occasion: Occasion,
    pub found: Vec<Found>,
    run: &'a Run,
    /// The message of each turn under way.
    running: Vec<usize>,
    inbox: Vec<Exchange>,
}

/// A turn under way. Dropping it kills the program.
pub(super) struct Turn {
    pub number: usize,
    pub child: Child,
    /// The position of its message in the ledger.
    pub message: usize,
    /// What has happened in it, in words.
    pub told: Vec<String>,
    /// The request that waits for an answer.
    pub pending: Option<Exchange>,
    /// The position of the reply that ends it, once that has been sent whole.
    pub answer: Option<usize>,
    entry: Entry,
    /// What was due when it began.
    due: Vec<usize>,
    /// What its latest request held.
    shown: Vec<usize>,
}

/// What ended a wait.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Move {
    Request,
    Exit,
    Hang,
    /// The condition that was waited for.
    Met,
}

/// A turn that is over.
pub(super) struct Ended {
    /// None if it was killed.
    pub status: Option<ExitStatus>,
    pub output: Output,
    pub reached_the_model: bool,
    /// It was given its whole reply, and exited with 0.
    pub is_acknowledged: bool,
    pub unserved: Vec<Unserved>,
    /// What its latest request held.
    pub shown: Vec<usize>,
}

impl Turn {
    /// As a line of a history.
    pub fn text(&self) -> String {
        let colon = if self.told.is_empty() { "" } else { ": " };
        format!("{} with message {}{colon}{}", self.entry.name(), self.number, self.told.join(", "))
    }

    pub fn recorder(&self) -> Verdict<Recorder> {
        self.child.recorder.clone().ok_or_else(|| Stop::Trouble("the turn is not recorded".into()))
    }
}

impl<'a> Stage<'a> {
    /// The sandbox must hold the scene's files.
    pub fn new(
        agent: &'a Agent,
        sandbox: &'a Sandbox,
        scene: &Scene,
        run: &'a Run,
    ) -> Verdict<Self> {
        let (toolbox, ledger) = (Toolbox::new(sandbox.beside("tools"))?, scene.ledger.clone());
        for call in ledger.calls() {
            let (result, call) = (&ledger.items[call + 1], &ledger.items[call]);
            toolbox.add(&call.word, &result.text, call.has_run)?;
        }
        Ok(Self {
            agent,
            sandbox,
            ledger,
            history: scene.history.branched(),
            session: scene.session.clone(),
            toolbox,
            occasion: Occasion::PLAIN,
            found: Vec::new(),
            run,
            running: Vec::new(),
            inbox: Vec::new(),
        })
    }

    pub fn scene(&self) -> Scene {
        Scene {
            ledger: self.ledger.clone(),
            history: self.history.branched(),
            session: self.session.clone(),
        }
    }

    /// Tells of something that the harness did. Later flaws are put down to it.
    pub fn strike(&mut self, kind: FaultKind, occasion: Occasion, text: impl Into<String>) {
        self.history.fault(kind, text);
        self.occasion = occasion;
    }

    pub fn begin(&mut self, entry: Entry, prose: Prose) -> Verdict<Turn> {
        self.launch(entry, prose, false)
    }

    /// The recording starts with the mark 0.
    pub fn begin_recorded(&mut self, entry: Entry) -> Verdict<Turn> {
        self.launch(entry, Prose::Plain, true)
    }

    fn launch(&mut self, entry: Entry, prose: Prose, is_recorded: bool) -> Verdict<Turn> {
        self.run.may_go_on()?;
        let (number, items) = (self.ledger.turns() + 1, &self.ledger.items);
        let is_over = |at: &usize| self.running.iter().all(|it| items[*it].turn != items[*at].turn);
        let due = (0..items.len()).filter(|at| items[*at].is_due()).filter(is_over).collect();
        self.ledger.next_step();
        let message = self.ledger.add(Kind::Message, number, prose);
        let (program, prompt) = (&self.agent.program, &self.ledger.items[message].text);
        let command = self.sandbox.command(program, entry, &self.session, prompt, is_recorded)?;
        let name = command.get_program().display().to_string();
        let child = match is_recorded {
            true => Child::record(command, self.sandbox.folder())?,
            false => Child::start(command).map_err(|cause| cannot_start(&name, &cause))?,
        };
        self.running.push(message);
        let (told, shown) = (Vec::new(), Vec::new());
        Ok(Turn { number, child, message, told, pending: None, answer: None, entry, due, shown })
    }

    /// Waits for the turn's next move, or until the condition holds. That is told for how long the
    /// program has been idle, which a loaded machine does not shorten.
    pub fn wait(
        &mut self,
        turn: &mut Turn,
        mut until: impl FnMut(&Self, Duration) -> bool,
    ) -> Move {
        let (stopwatch, mut looked, mut idle) = (Stopwatch::start(), LOOK, Duration::ZERO);
        loop {
            self.deliver(turn);
            let waited = stopwatch.elapsed();
            if waited >= looked + LOOK {
                let is_busy = is_busy(turn.child.process.id());
                (looked, idle) =
                    (waited, if is_busy { idle.saturating_sub(LOOK * 4) } else { idle + LOOK });
            }
            let is_at_rest = idle >= (self.run.settings.timeout / 4).min(Duration::from_secs(1));
            if turn.pending.is_some() {
                return Move::Request;
            } else if turn.child.status().is_some() {
                return Move::Exit;
            } else if until(self, idle) {
                return Move::Met;
            } else if waited
                > self.run.settings.timeout * if is_at_rest { 1 } else { PATIENCE_WITH_WORK }
                || self.run.may_go_on().is_err()
            {
                return Move::Hang;
            }
            self.inbox.extend(self.sandbox.exchanges.recv_timeout(POLL));
        }
    }

    /// Answers side requests, and hands the turn its next one.
    fn deliver(&mut self, turn: &mut Turn) {
        for exchange in std::mem::take(&mut self.inbox) {
            if self.agent.is_side_request(exchange.request()) {
                exchange.answer_side_request();
                continue;
            }
            let sent = Transcript::of(exchange.request());
            let asked = self
                .running
                .iter()
                .filter_map(|at| Some((sent.place(&self.ledger.items[*at])?, *at)));
            match asked.max().map(|(_, message)| message) {
                Some(message) if message == turn.message && turn.pending.is_none() => {
                    // What follows the last reply is the program's own affair, such as a summary.
                    if turn.answer.is_none() {
                        self.judge(turn, exchange.request(), &sent);
                    }
                    turn.pending = Some(exchange);
                }
                Some(_) => self.inbox.push(exchange),
                // A program may end an interrupted turn before it takes the new message.
                None => exchange.reply(&Reply::text("Done.")),
            }
        }
    }

    fn judge(&mut self, turn: &mut Turn, request: &Request, sent: &Transcript) {
        self.look_at_the_tools(turn);
        // A program may trim, quote or shorten a text on its way in. What it first sends is the measure.
        let is_new = |it: &&mut Item| it.turn == turn.number && !it.was_sent;
        for item in
            self.ledger.items.iter_mut().filter(is_new).filter(|it| sent.copies(it).is_empty())
        {
            item.text = sent.rendering(item).unwrap_or(&item.text).to_owned();
        }
        turn.due.retain(|at| self.ledger.items[*at].is_due());
        let Judgement { mut flaws, diff, failed, shown } =
            judge(&self.ledger, &turn.due, turn.number, sent);
        flaws.extend(request.refusal().map(|refusal| {
            (
                Flaw::Refused(refusal.kind),
                format!("{} refuses this request: {refusal}.", request.api),
            )
        }));
        for (flaw, explanation) in flaws {
            self.note(flaw, Some(turn), diff.clone(), explanation);
        }
        failed.into_iter().for_each(|at| self.ledger.items[at].standing = Standing::Void);
        for at in &shown {
            let item = &mut self.ledger.items[*at];
            // One that is echoed stays out of the count of copies.
            item.was_sent |= item.turn == turn.number && sent.copies(item).len() <= 1;
            if item.kind == Kind::Result && item.turn == turn.number && !turn.shown.contains(at) {
                turn.told.push(item.label.clone());
                item.raise_to(Standing::Owed);
            }
        }
        turn.shown = shown;
    }

    /// A call is owed from the moment that its command has run.
    pub fn look_at_the_tools(&mut self, turn: &Turn) {
        for at in self.ledger.calls() {
            let call = &mut self.ledger.items[at];
            let runs = self.toolbox.runs(&call.word);
            if runs > 0 && !call.has_run {
                call.has_run = true;
                call.raise_to(Standing::Owed);
            }
            if runs > 1 {
                let explanation =
                    format!("The model asked for {} once, and its command ran again.", call.label);
                self.note(Flaw::RanTwice, Some(turn), Vec::new(), explanation);
            }
        }
    }

    /// Keeps the first showing of each flaw. `turn` is the one that shows it, unless that has ended.
    pub fn note(
        &mut self,
        flaw: Flaw,
        turn: Option<&Turn>,
        diff: Vec<String>,
        explanation: String,
    ) {
        // A turn that the budget has cut short shows nothing.
        if self.run.may_go_on().is_ok() && self.found.iter().all(|it| it.flaw != flaw) {
            let (history, occasion) = (self.history.branched(), self.occasion);
            turn.iter().for_each(|turn| history.step(&turn.text(), Outcome::Differs));
            let history = history.entries();
            self.found.push(Found {
                flaw,
                occasion,
                history,
                diff,
                explanation,
                crash: None,
                diagnosis: None,
            });
        }
    }

    /// Kills what is left of the turn, and enters it in the history: as `if_killed`, unless it had exited.
    pub fn end(&mut self, turn: &mut Turn, if_killed: Outcome) -> Ended {
        let (status, output) = (turn.child.status(), turn.child.end());
        self.look_at_the_tools(turn);
        self.running.retain(|it| *it != turn.message);
        let outcome = status.map_or(if_killed, |it| match exit_code(it) {
            0 => Outcome::Ok,
            code => Outcome::Exited(code),
        });
        self.history.step(&turn.text(), outcome);
        let is_acknowledged = outcome == Outcome::Ok && turn.answer.is_some();
        let overlap = self.ledger.overlap.filter(|it| it.contains(&turn.number));
        for at in turn.shown.iter().chain(&turn.answer).filter(|_| is_acknowledged) {
            let item = &mut self.ledger.items[*at];
            if item.turn == turn.number || overlap.is_none_or(|it| !it.contains(&item.turn)) {
                item.raise_to(Standing::Kept);
            }
        }
        for item in
            self.ledger.items.iter().filter(|it| it.turn == turn.number && it.kind == Kind::Call)
        {
            self.toolbox.release(&item.word);
        }
        let unserved = self.sandbox.server.take_unserved();
        if let Some((api, reason)) = unserved.iter().find_map(|it| Some((it.api?, &it.reason))) {
            self.note(
                Flaw::Malformed,
                None,
                Vec::new(),
                format!("{api} refuses the request: {reason}."),
            );
        }
        let (reached_the_model, shown) = (turn.shown.contains(&turn.message), turn.shown.clone());
        Ended { status, output, reached_the_model, is_acknowledged, unserved, shown }
    }
}

impl Ended {
    /// It completes "the program …".
    pub fn how(&self) -> String {
        let when =
            if self.reached_the_model { "" } else { " before it gave the model the message" };
        match self.status {
            Some(status) => format!("exited with {}{when}", exit_code(status)),
            None => format!("made no move within the time limit{when}"),
        }
    }
}

/// As a shell gives it.
fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

fn cannot_start(name: &str, cause: &std::io::Error) -> Stop {
    let likely = match cause.kind() {
        std::io::ErrorKind::NotFound if name.contains(' ') => {
            "\nLikely cause: a command is a list of words, and no shell splits them."
        }
        std::io::ErrorKind::NotFound => "\nLikely cause: it is not installed, or not on PATH.",
        _ => "",
    };
    Stop::Trouble(format!("cannot start `{name}`: {cause}{likely}"))
}
