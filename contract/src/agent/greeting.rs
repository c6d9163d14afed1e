//! A program's first turn, which shows whether it can be checked at all, and how it asks.

use std::sync::Arc;

use bstr::ByteSlice;
use sessionproof_model_server::Request;

use super::habits::{Agent, fingerprint};
use super::ledger::Ledger;
use super::program::{Entry, Program};
use super::sandbox::Sandbox;
use super::stage::{Ended, Scene, Stage};
use super::wording::Prose;
use crate::harness::{Run, Stop, Verdict};
use crate::history::{History, Outcome};
use crate::rules::contents;

const MOST_REQUESTS: usize = 20;
pub(super) const WRONG_OPTION: &[&str] = &[
    "usage:",
    "unknown option",
    "unknown argument",
    "unknown flag",
    "unknown command",
    "no such option",
    "unexpected argument",
    "unrecognized",
    "unrecognised",
    "invalid option",
];
/// What a program prints, and what is then likely.
const SIGNS: &[(&[&str], &str)] = &[
    (
        &[
            "log in",
            "login",
            "logged in",
            "sign in",
            "signed in",
            "authenticat",
            "api key",
            "api_key",
            "api-key",
            "apikey",
            "credential",
            "unauthorized",
        ],
        "it wants a login or a key. It has a private home and none of your variables, so give it a made-up key in [env] or [files].",
    ),
    (WRONG_OPTION, "this release of the program does not take the command's arguments."),
    (
        &[
            "command not found",
            ": not found",
            "no such file",
            "cannot find module",
            "no module named",
            "can't open file",
        ],
        "it is not installed, or lacks a file. It runs in an empty folder with a private home, so name your own files from {here}.",
    ),
    (
        &[
            "enotfound",
            "eai_again",
            "getaddrinfo",
            "unreachable",
            "name resolution",
            "dns error",
            "refused",
            "fetch failed",
            "connection error",
        ],
        "it tries to reach another server than {model}, and has no network.",
    ),
];

/// A session that has had no turn, in an empty sandbox.
pub(super) fn set_up(program: &Program, sandbox: &Sandbox, seed: u64) -> Verdict<Scene> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let salt = std::iter::repeat_with(|| rng.lowercase()).take(8).collect();
    let scene =
        Scene { ledger: Ledger::new(salt), history: History::default(), session: uuid(&mut rng) };
    sandbox.clear()?;
    sandbox.furnish(program, &scene.session)?;
    Ok(scene)
}

/// Of version 4.
pub(super) fn uuid(rng: &mut fastrand::Rng) -> String {
    let (a, b, c, d, e) = (
        rng.u32(..),
        rng.u16(..),
        rng.u16(0x4000..0x5000),
        rng.u16(0x8000..0xc000),
        rng.u64(..1 << 48),
    );
    format!("{a:08x}-{b:04x}-{c:04x}-{d:04x}-{e:012x}")
}

pub(super) fn greet(program: &Arc<Program>, sandbox: &Sandbox, run: &Run) -> Verdict<Agent> {
    let (unknown, scene) = (Agent::unknown(Arc::clone(program)), set_up(program, sandbox, 0)?);
    let mut stage = Stage::new(&unknown, sandbox, &scene, run)?;
    let mut turn = stage.begin(Entry::Start, Prose::Plain)?;
    // Each gets a reply of its own, since it is not yet known which are side requests.
    let mut asked: Vec<(Request, String)> = Vec::new();
    while let Some(exchange) = stage.request(&mut turn).filter(|_| asked.len() < MOST_REQUESTS) {
        let request = exchange.request().clone();
        stage.answer(&mut turn, exchange, Prose::Plain);
        asked.extend(turn.answer.map(|at| (request, stage.ledger.items[at].word.clone())));
    }
    let ended = stage.end(&mut turn, Outcome::NoAnswer);
    if !ended.is_acknowledged {
        return Err(cannot_be_checked(program, Entry::Start, &ended));
    } else if let Some(complaint) = program.lacks_the_prompt(Entry::Resume) {
        return Err(Stop::Trouble(complaint));
    }
    let agent = learn(program, &asked, &ended)?;
    if !contents(sandbox.folder()).values().any(|bytes| bytes.contains_str(&scene.ledger.salt)) {
        ensure_it_is_in_the_folder(Stage::new(&agent, sandbox, &stage.scene(), run)?)?;
    }
    Ok(agent)
}

fn learn(program: &Arc<Program>, asked: &[(Request, String)], ended: &Ended) -> Verdict<Agent> {
    let mut agent = Agent::unknown(Arc::clone(program));
    let offered: Vec<_> =
        asked.iter().flat_map(|(it, _)| &it.tools).map(|it| it.name.as_str()).collect();
    agent.offers_tools = !offered.is_empty();
    let (name, origin, tools) = (&program.name, &program.origin, offered.join(", "));
    match &program.tool {
        Some((tool, _)) if agent.offers_tools && !offered.contains(&tool.as_str()) => {
            return Err(Stop::Trouble(format!(
                "{origin}: [tool] names `{tool}`, and {name} offers the model only these: {tools}"
            )));
        }
        Some(_) => {}
        None => agent.shell = asked.iter().find_map(|(request, _)| request.shell_tool()),
    }
    if agent.offers_tools && !agent.has_a_tool() {
        return Err(Stop::Trouble(format!(
            "none of the tools that {name} offers is known as a shell: {tools}\n\
             Switch its shell tool on, or say how to call it in a [tool] table of {origin}."
        )));
    }
    // The turn is the request whose reply the user is shown.
    let is_shown = |word: &String| ended.output.stdout.contains(word);
    if let Some((main, _)) = asked.iter().find(|(_, word)| is_shown(word)) {
        let others =
            asked.iter().filter(|(_, word)| !is_shown(word)).map(|(it, _)| fingerprint(it));
        agent.side_requests = others.filter(|it| *it != fingerprint(main)).collect();
    }
    Ok(agent)
}

/// Otherwise no trial could start afresh, and each would disturb the others.
fn ensure_it_is_in_the_folder(mut stage: Stage) -> Verdict {
    let program = &stage.agent.program;
    for name in ["home", "work"] {
        super::sandbox::empty(&stage.sandbox.folder().join(name))?;
    }
    stage.sandbox.furnish(program, &stage.session)?;
    if stage.plain_turn(Entry::Resume)?.shown.contains(&0) {
        return Err(Stop::Trouble(format!(
            "{} keeps its sessions outside its home and working folders. Point it at a folder under {{home}} in {}.",
            program.name, program.origin
        )));
    }
    Ok(())
}

/// What the program did and printed in a turn that nothing disturbed, and the likely cause.
pub(super) fn cannot_be_checked(program: &Program, entry: Entry, ended: &Ended) -> Stop {
    let sign =
        SIGNS.iter().find(|(phrases, _)| ended.output.mentions(phrases)).map(|it| it.1.to_owned());
    let unserved =
        ended.unserved.last().map(|it| format!("it sent {}, and {}.", it.target, it.reason));
    let likely = if ended.reached_the_model {
        match ended.status {
            None => "it waits for more input. The command must run one turn, and exit.".to_owned(),
            Some(_) => "it did not accept the model's reply, or failed after it.".to_owned(),
        }
    } else {
        let unnamed = || {
            format!("{} never names {{model}}, so it cannot find the model server.", program.origin)
        };
        let mistake = || match program.lacks_the_prompt(entry) {
            Some(complaint) => Some(format!("{complaint}.")),
            None => (!program.names_the_model()).then(unnamed),
        };
        let causes: Vec<_> = [sign.or(unserved), mistake()].into_iter().flatten().collect();
        match (causes.is_empty(), ended.status) {
            (false, _) => causes.join("\nAlso: "),
            (true, None) => "it waits for input or for a login, or retries another server than {model}. If it is only slow, raise --timeout.".to_owned(),
            (true, Some(_)) => "it does not take its model's address from where the file puts {model}.".to_owned(),
        }
    };
    let (name, command) = (&program.name, entry.name());
    let failure = if ended.reached_the_model {
        "did not finish a plain turn"
    } else {
        "never reached the model"
    };
    Stop::Trouble(format!(
        "{name} {failure}: its `{command}` command {}.\n{}\nLikely cause: {likely}",
        ended.how(),
        ended.output.shown()
    ))
}
