//! A new instance on a file that is torn or damaged.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::search::mentions;
use super::table::Table;
use crate::harness::{Edit, Stop, Verdict};
use crate::history::{FaultKind, Wrong};
use crate::host::stage::{Context, SESSION, Stage};
use crate::host::{Message, Reply};
use crate::rules::{SQLITE_MAGIC, contents};

pub(super) const RULES: Table = &[
    ("host.torn-tail", |cx| each(cx, tails)),
    ("host.damaged-file", |cx| each(cx, heads_and_middles)),
];

const TURNS: usize = 3;
const LATER_TURN_LOST: Wrong = Wrong::Demand("later-turn-lost");

/// The files of a stopped host, and the words of its replies.
struct Site<'a> {
    files: BTreeMap<PathBuf, Vec<u8>>,
    replies: &'a [String],
    of_another_session: &'a str,
}

struct Damage {
    path: PathBuf,
    edit: Edit,
    /// So many messages must come back, unless the host refuses.
    due: usize,
    /// The replies that it leaves whole, which must not be destroyed.
    spared: Vec<String>,
}

impl Site<'_> {
    /// Each file with the offset of each copy of the word. SQLite's journals hide their damage.
    fn holding(&self, word: &str) -> impl Iterator<Item = (&PathBuf, &Vec<u8>, Vec<usize>)> {
        let is_a_journal = |path: &Path| {
            ["-wal", "-journal"].iter().any(|it| path.to_string_lossy().ends_with(it))
        };
        let files = self.files.iter().filter(move |(path, _)| !is_a_journal(path));
        let copies =
            files.map(move |(path, bytes)| (path, bytes, Vec::from_iter(bytes.find_iter(word))));
        copies.filter(|(.., offsets)| !offsets.is_empty())
    }
}

fn tails(site: &Site) -> Vec<Damage> {
    let logs = site
        .holding(&site.replies[TURNS - 1])
        .filter(|(_, bytes, _)| !bytes.starts_with(SQLITE_MAGIC));
    let tear = |(path, bytes, offsets): (&PathBuf, &Vec<u8>, Vec<usize>)| {
        let at = offsets[offsets.len() - 1] + 4;
        [Edit::Cut(at), Edit::Zeros(vec![at], bytes.len() - at)].map(|edit| Damage {
            path: path.clone(),
            edit,
            due: 2 * (TURNS - 1),
            spared: site.replies[..TURNS - 1].to_vec(),
        })
    };
    logs.flat_map(tear).collect()
}

fn heads_and_middles(site: &Site) -> Vec<Damage> {
    let spoil = |(path, bytes, offsets): (&PathBuf, &Vec<u8>, Vec<usize>)| {
        // A log that sessions share may end at its first bad record, as a write-ahead log does.
        let is_shared = bytes.contains_str(site.of_another_session);
        let (due, spared) = if is_shared { (2, vec![0]) } else { (2 * TURNS, vec![0, 2]) };
        let spared: Vec<_> = spared.into_iter().map(|it| site.replies[it].clone()).collect();
        let head = (!is_shared).then(|| Edit::Garbage(vec![0]));
        let edits = [Edit::Garbage(offsets)].into_iter().chain(head);
        Vec::from_iter(edits.map(|edit| Damage {
            path: path.clone(),
            edit,
            due,
            spared: spared.clone(),
        }))
    };
    site.holding(&site.replies[1]).flat_map(spoil).collect()
}

/// Each trial writes its own files.
fn each(cx: &Context, ways: fn(&Site) -> Vec<Damage>) -> Verdict {
    let (mut position, mut count) = (0, 1);
    while position < count.min(cx.run.budget(4, 40)) {
        cx.play(|stage| {
            let (replies, other) =
                ([(); TURNS].map(|()| stage.word("answer")), stage.word("answer"));
            stage.turn("s2", Reply::new(&other))?;
            replies.iter().try_for_each(|it| stage.turn(SESSION, Reply::new(it)).map(drop))?;
            let mut done = None;
            let restarted = stage.restart_after(|stage, folder| {
                let all = ways(&Site {
                    files: contents(folder),
                    replies: &replies,
                    of_another_session: &other,
                });
                count = all.len();
                let none =
                    || Stop::unexercised("no file of the session can be damaged in this way");
                let damage = all.into_iter().nth(position).ok_or_else(none)?;
                stage.history.fault(FaultKind::Damage, damage.edit.apply(folder, &damage.path)?);
                done = Some((damage, folder.to_owned()));
                Ok(())
            });
            let Some((damage, folder)) = done else { return restarted };
            let history = match restarted.and_then(|()| carry_on(stage, damage.due)) {
                Err(stop) if is_a_refusal(&stop) => Vec::new(),
                history => history?,
            };
            let files = contents(&folder);
            let is_gone = |word: &&String| {
                !mentions(&history, word) && !files.values().any(|it| it.contains_str(word))
            };
            damage.spared.iter().find(is_gone).map_or(Ok(()), |word| {
                let explanation = format!(
                    "The reply {word} was still whole after the damage. Now no file holds it."
                );
                Err(stage.history.fail("readable-data-destroyed", explanation))
            })
        })?;
        position += 1;
    }
    Ok(())
}

fn is_a_refusal(stop: &Stop) -> bool {
    let is_a_verdict = stop.failure().is_some_and(|it| it.wrong == LATER_TURN_LOST);
    stop.ends_in_an_error() && !stop.is_hang() && !is_a_verdict
}

/// Takes a turn, and gives the transcript of the next instance. An error before that is a refusal.
fn carry_on(stage: &mut Stage, due: usize) -> Verdict<Vec<Message>> {
    let (ask, answer) = (stage.word("ask"), stage.word("answer"));
    let explanation = format!("At least {due} earlier messages were due, or an error.");
    let shown = stage.transcript()?;
    stage.ensure_of("history-dropped", &shown, shown.len() >= due, &explanation)?;
    let turn = stage.send(SESSION, &ask)?;
    let call = stage.expect_model(&turn)?;
    let given = &call.asked.messages;
    stage.ensure_of("history-dropped", given, given.len() > due, explanation)?;
    stage.reply(call, Reply::new(&answer));
    stage.succeed(turn)?;
    let transcript = match stage.restart().and_then(|()| stage.transcript()) {
        Err(stop) if is_a_refusal(&stop) => Vec::new(),
        transcript => transcript?,
    };
    let explanation =
        "The turn after the damage was acknowledged, and is now lost or out of reach.";
    let is_kept = mentions(&transcript, &ask) && mentions(&transcript, &answer);
    stage.ensure_of("later-turn-lost", &transcript, is_kept, explanation)?;
    Ok(transcript)
}
