//! The session that most trials start from: a turn with a tool, and a plain one.

use super::child::Output;
use super::flaw::{Flaw, Found};
use super::greeting::{WRONG_OPTION, cannot_be_checked, set_up};
use super::habits::Agent;
use super::oracle::Transcript;
use super::program::Entry;
use super::sandbox::{Sandbox, Snapshot};
use super::script::Calls;
use super::session_files::{self, SessionFile};
use super::stage::{Scene, Stage, Turn};
use super::wording::Prose;
use crate::harness::{Run, Stop, Verdict};
use crate::rules::contents;
use crate::text::shortened;

pub(super) struct Base {
    pub snapshot: Snapshot,
    pub scene: Scene,
    pub files: Vec<SessionFile>,
    /// What the program prints when all is well.
    pub printed_by_start: Output,
    pub printed_by_resume: Output,
    /// What is wrong already.
    pub found: Vec<Found>,
    pub can_be_resumed: bool,
}

impl Base {
    pub fn write(agent: &Agent, sandbox: &Sandbox, run: &Run) -> Verdict<Self> {
        let program = &agent.program;
        let mut stage =
            Stage::new(agent, sandbox, &set_up(program, sandbox, run.settings.seed)?, run)?;
        let mut turn = stage.begin(Entry::Start, Prose::Plain)?;
        if agent.has_a_tool() {
            use_the_tool(&mut stage, &mut turn)?;
        }
        let start = stage.finish(&mut turn);
        if !start.is_acknowledged {
            return Err(cannot_be_checked(program, Entry::Start, &start));
        }
        let earlier = contents(sandbox.folder());
        let resume = stage.plain_turn(Entry::Resume)?;
        if !resume.reached_the_model && resume.output.mentions(WRONG_OPTION) {
            return Err(cannot_be_checked(program, Entry::Resume, &resume));
        }
        Ok(Self {
            can_be_resumed: stage.demand(&resume),
            snapshot: sandbox.snapshot()?,
            scene: stage.scene(),
            files: session_files::find(&stage.ledger, &earlier, &contents(sandbox.folder())),
            printed_by_start: start.output,
            printed_by_resume: resume.output,
            found: stage.found,
        })
    }
}

fn use_the_tool(stage: &mut Stage, turn: &mut Turn) -> Verdict {
    let Some(exchange) = stage.request(turn) else { return Ok(()) };
    let call = stage.ask_for(turn, exchange, Calls::ONE)?[0];
    stage.wait(turn, |_, _| false);
    let sent = turn.pending.as_ref().map(|it| Transcript::of(it.request()));
    let told = sent.as_ref().and_then(|it| it.result_of(&stage.ledger.items[call]));
    let told = told
        .map(|it| format!(" The model was told: {:?}.", shortened(it, 300)))
        .unwrap_or_default();
    if !stage.has_started(call) {
        let (ended, program) = (stage.finish(turn), &stage.agent.program);
        return Err(Stop::Trouble(format!(
            "{} did not run the command that the model asked for.{told}\n{}\n\
             Likely cause: it wants approval for each command, or its own sandbox stops this one. Switch \
             those off in {}, or say how to call its shell in a [tool] table.",
            program.name,
            ended.output.shown(),
            program.origin
        )));
    } else if sent.is_some() && !stage.ledger.items[call + 1].is_due() {
        let explanation = format!("The command ran, and the model was not given its output.{told}");
        stage.note(Flaw::ResultLost, Some(turn), Vec::new(), explanation);
    }
    Ok(())
}
