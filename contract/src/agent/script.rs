//! The model's lines, and the ways in which a turn is played, ended and followed up.

use std::time::Duration;

use sessionproof_model_server::{Exchange, PartialReply, Point, Reply};

use super::flaw::{Flaw, Occasion};
use super::ledger::{Kind, Standing};
use super::program::Entry;
use super::stage::{Ended, Move, Stage, Turn};
use super::wording::Prose;
use crate::harness::{Stop, Verdict};
use crate::history::{FaultKind, Outcome};

/// A program that has been idle for this long has done what it does at once.
pub(super) const A_MOMENT: Duration = Duration::from_millis(250);
/// And after this long, also what it puts off a little.
pub(super) const A_WHILE: Duration = Duration::from_secs(1);
/// A program that asks this often after its last reply is taken to hang.
const MOST_FURTHER_REQUESTS: usize = 20;

/// A reply that asks for commands.
#[derive(Clone, Copy)]
pub(super) struct Calls {
    pub count: usize,
    pub output: Prose,
    /// The text before the calls.
    pub text: Option<Prose>,
    /// Each command waits until it is released.
    pub are_held: bool,
}

impl Calls {
    pub const ONE: Self = Self { count: 1, output: Prose::Plain, text: None, are_held: false };
    pub const HELD: Self = Self { are_held: true, ..Self::ONE };
}

impl Stage<'_> {
    /// The turn's next request, unless it ends first.
    pub fn request(&mut self, turn: &mut Turn) -> Option<Exchange> {
        self.wait(turn, |_, _| false);
        turn.pending.take()
    }

    /// The same, where nothing has been done to keep the request from coming.
    pub fn expect_request(&mut self, turn: &mut Turn) -> Verdict<Exchange> {
        self.request(turn).ok_or_else(|| self.gave_up(turn))
    }

    fn gave_up(&mut self, turn: &mut Turn) -> Stop {
        if let Some(call) = turn.child.recorder.as_ref().and_then(|it| it.refused())
            && !self.ledger.items[turn.message].was_sent
        {
            return sessionproof_faults::NotMeasured::Refused(call).into();
        }
        let ended = self.end(turn, Outcome::NoAnswer);
        let last_words =
            ended.output.lines().last().map(|it| format!(": {}", crate::text::shortened(it, 160)));
        Stop::unexercised(format!(
            "in the turn to be tested, the program {}{}",
            ended.how(),
            last_words.unwrap_or_default()
        ))
    }

    /// Waits until the program has been idle for this long, or has made a move.
    pub fn settle(&mut self, turn: &mut Turn, patience: Duration) -> Move {
        self.wait(turn, |_, idle| idle >= patience)
    }

    /// Makes up a reply with calls, and gives their positions in the ledger.
    fn plan(&mut self, turn: &Turn, calls: Calls) -> Verdict<(Reply, Vec<usize>)> {
        self.ledger.next_step();
        let text = calls.text.map(|prose| self.ledger.add(Kind::Reply, turn.number, prose));
        let mut reply = Reply::text(text.map_or("", |at| &self.ledger.items[at].text));
        let mut positions = Vec::new();
        for _ in 0..calls.count {
            positions.push(self.ledger.add(Kind::Call, turn.number, Prose::Plain));
            let result = self.ledger.add(Kind::Result, turn.number, calls.output);
            let (call, result) = (&self.ledger.items[result - 1], &self.ledger.items[result]);
            let command = self.toolbox.add(&call.word, &result.text, false)?;
            if calls.are_held {
                self.toolbox.hold(&call.word)?;
            }
            let values = [("command", &*command)];
            let expand =
                |text: &str| self.sandbox.expand(text, &self.agent.program, &self.session, &values);
            reply.calls.push(
                self.agent
                    .call(call.id(), &command, expand)
                    .ok_or_else(|| Stop::unexercised("the program has no tool"))?,
            );
        }
        Ok((reply, positions))
    }

    /// Gives the calls' positions in the ledger.
    pub fn ask_for(
        &mut self,
        turn: &mut Turn,
        exchange: Exchange,
        calls: Calls,
    ) -> Verdict<Vec<usize>> {
        let (reply, positions) = self.plan(turn, calls)?;
        turn.told.extend(positions.iter().map(|at| self.ledger.items[*at].label.clone()));
        exchange.reply(&reply);
        Ok(positions)
    }

    /// Answers the next request with calls.
    pub fn call(&mut self, turn: &mut Turn, calls: Calls) -> Verdict<Vec<usize>> {
        let exchange = self.expect_request(turn)?;
        self.ask_for(turn, exchange, calls)
    }

    /// The same with one call, if the program has a tool.
    pub fn call_if_it_can(&mut self, turn: &mut Turn) -> Verdict {
        if self.agent.has_a_tool() { self.call(turn, Calls::ONE).map(drop) } else { Ok(()) }
    }

    pub fn has_started(&self, call: usize) -> bool {
        self.toolbox.runs(&self.ledger.items[call].word) > 0
    }

    /// Waits until the command of a held call has had its effect.
    pub fn expect_start(&mut self, turn: &mut Turn, call: usize) -> Verdict {
        match self.wait(turn, |stage, _| stage.has_started(call)) {
            Move::Met => {
                self.look_at_the_tools(turn);
                Ok(())
            }
            Move::Request => Err(Stop::unexercised("the program did not wait for its tool")),
            Move::Exit | Move::Hang => Err(self.gave_up(turn)),
        }
    }

    /// Plays a turn into the middle of its one command.
    pub fn enter_a_tool(&mut self, turn: &mut Turn) -> Verdict<usize> {
        let call = self.call(turn, Calls::HELD)?[0];
        self.expect_start(turn, call).map(|()| call)
    }

    pub fn release(&mut self, call: usize) {
        self.toolbox.release(&self.ledger.items[call].word);
    }

    fn add_reply(&mut self, turn: &Turn, prose: Prose) -> (Reply, usize) {
        self.ledger.next_step();
        let at = self.ledger.add(Kind::Reply, turn.number, prose);
        (Reply::text(&self.ledger.items[at].text), at)
    }

    /// Sends the reply that ends the turn.
    pub fn answer(&mut self, turn: &mut Turn, exchange: Exchange, prose: Prose) {
        let (reply, at) = self.add_reply(turn, prose);
        turn.told.push(self.ledger.items[at].label.clone());
        turn.answer = Some(at);
        exchange.reply(&reply);
    }

    /// Sends a reply as far as this point: a text, or a call if the point lies in one.
    pub fn answer_in_part(&mut self, turn: &mut Turn, point: Point) -> Verdict<PartialReply> {
        let exchange = self.expect_request(turn)?;
        let first = self.ledger.items.len();
        let reply = match point {
            Point::InArguments(_) => self.plan(turn, Calls::ONE)?.0,
            _ => self.add_reply(turn, Prose::Plain).0,
        };
        self.ledger.items[first..].iter_mut().for_each(|it| it.standing = Standing::Void);
        let share = if point == Point::Start { "the start" } else { "half" };
        turn.told.push(format!("{share} of {}", self.ledger.items[first].label));
        Ok(exchange.reply_until(&reply, point))
    }

    /// Answers whatever the turn still asks, until it ends.
    pub fn finish(&mut self, turn: &mut Turn) -> Ended {
        for _ in 0..=MOST_FURTHER_REQUESTS {
            let Some(exchange) = self.request(turn) else { break };
            match turn.answer {
                None => self.answer(turn, exchange, Prose::Plain),
                Some(_) => exchange.reply(&Reply::text("Done.")),
            }
        }
        self.end(turn, Outcome::NoAnswer)
    }

    /// `when` completes "killed …".
    pub fn kill(&mut self, turn: &mut Turn, when: &str) -> Verdict {
        if self.end(turn, Outcome::CutShort).status.is_some() {
            return Err(Stop::unexercised(format!(
                "the program exited before it could be killed {when}"
            )));
        }
        self.sandbox.let_time_pass();
        self.strike(FaultKind::Crash, Occasion::KILL, format!("killed {when}"));
        Ok(())
    }

    /// A turn of one message and one reply.
    pub fn plain_turn(&mut self, entry: Entry) -> Verdict<Ended> {
        let mut turn = self.begin(entry, Prose::Plain)?;
        Ok(self.finish(&mut turn))
    }

    /// Notes a turn that had to succeed and did not, and says whether it did.
    pub fn demand(&mut self, ended: &Ended) -> bool {
        if !ended.is_acknowledged && self.found.iter().all(|it| it.flaw != Flaw::Malformed) {
            let (flaw, advice) = match ended.status {
                Some(_) => (Flaw::Blocked, ""),
                None => (Flaw::Hangs, " If it is only slow, raise --timeout."),
            };
            let explanation =
                format!("The program {}.{advice}\n{}", ended.how(), ended.output.shown());
            self.note(flaw, None, Vec::new(), explanation);
        }
        ended.is_acknowledged
    }

    /// Resumes so many times, or until that fails.
    pub fn resume(&mut self, times: usize) -> Verdict {
        for _ in 0..times {
            let ended = self.plain_turn(Entry::Resume)?;
            if !self.demand(&ended) {
                break;
            }
        }
        Ok(())
    }

    /// A bad repair shows only the second time.
    pub fn resume_twice(&mut self) -> Verdict {
        self.resume(2)
    }
}
