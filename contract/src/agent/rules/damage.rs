//! Damage to the files that hold a session.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::table::{Binding, rule};
use crate::agent::base::Base;
use crate::agent::flaw::{Flaw, Occasion};
use crate::agent::ledger::{Item, Kind, Ledger, Standing};
use crate::agent::program::Entry;
use crate::agent::session_files::{Contents, SessionFile, database_of};
use crate::agent::stage::Stage;
use crate::agent::trial::Trials;
use crate::agent::wording::warning;
use crate::harness::{Edit, Stop, Verdict};
use crate::history::FaultKind;
use crate::rules::{SQLITE_MAGIC, contents};
use crate::text::{counted, shortened};

const ZEROED_TAIL: Occasion = Occasion("-after-zeroed-tail", "With zeros at the end of a file");
const HEAD: Occasion =
    Occasion("-after-damaged-head", "With a file emptied or damaged at its start");
const MIDDLE: Occasion = Occasion("-after-damaged-middle", "With damage in the middle of a file");

pub(super) const RULES: &[Binding] = &[
    rule("agent.torn-tail", |trials| each(trials, Occasion::TORN_TAIL, torn_tails, 2)),
    rule("agent.zeroed-tail", |trials| each(trials, ZEROED_TAIL, zeroed_tails, 2)),
    rule("agent.damaged-head", |trials| each(trials, HEAD, heads, 3)),
    rule("agent.damaged-middle", |trials| each(trials, MIDDLE, middles, 4)),
];

/// As few as still break a record of any format.
const ZEROS: usize = 9;

struct Damage {
    path: PathBuf,
    edit: Edit,
    /// The positions in the ledger of what it hits.
    hits: Vec<usize>,
    /// A crash could have done it, so what it hits may be dropped without a word.
    is_at_the_tail: bool,
}

impl Damage {
    fn new(file: &SessionFile, edit: Edit, hits: Vec<usize>) -> Self {
        Self { path: file.path.clone(), edit, hits, is_at_the_tail: false }
    }
}

fn positions(ledger: &Ledger, is_wanted: impl Fn(&Item) -> bool) -> Vec<usize> {
    (0..ledger.items.len()).filter(|at| is_wanted(&ledger.items[*at])).collect()
}

/// Damage to the end of a file, which is given an offset in its last record. A database has no such end.
fn tails(file: &SessionFile, ledger: &Ledger, edits: fn(usize, usize) -> [Edit; 2]) -> Vec<Damage> {
    let (bytes, length) = (&file.bytes, file.bytes.len());
    let latest = ledger
        .items
        .iter()
        .filter_map(|it| Some((bytes.rfind(&it.word)?, it)))
        .max_by_key(|it| it.0);
    let is_a_database = bytes.starts_with(SQLITE_MAGIC) || database_of(&file.path).is_some();
    // A file that the latest turn did not write to cannot have been torn by it.
    if is_a_database
        || length < 2 * ZEROS
        || latest.is_some_and(|(_, it)| it.turn != ledger.turns())
    {
        return Vec::new();
    }
    let inside = latest.map_or(length - ZEROS, |(at, _)| at + 4);
    let hits = positions(ledger, |it| it.turn == ledger.turns());
    edits(inside, length)
        .map(|edit| Damage { is_at_the_tail: true, ..Damage::new(file, edit, hits.clone()) })
        .into()
}

fn torn_tails(file: &SessionFile, ledger: &Ledger) -> Vec<Damage> {
    tails(file, ledger, |inside, length| [Edit::Cut(inside), Edit::Cut(length - 1)])
}

fn zeroed_tails(file: &SessionFile, ledger: &Ledger) -> Vec<Damage> {
    let mut damage = tails(file, ledger, |inside, length| {
        [Edit::Zeros(vec![inside], length - inside), Edit::Zeros(vec![length], 512)]
    });
    // Zeros after the end hit nothing.
    damage.iter_mut().skip(1).for_each(|it| it.hits.clear());
    damage
}

fn heads(file: &SessionFile, _: &Ledger) -> Vec<Damage> {
    // SQLite takes a journal with a bad header for none, which no program can change.
    let path = database_of(&file.path).unwrap_or(file.path.clone());
    let edits = [Edit::Zeros(vec![0], ZEROS), Edit::Cut(0), Edit::Garbage(vec![0])];
    edits.map(|edit| Damage { path: path.clone(), ..Damage::new(file, edit, vec![0]) }).into()
}

/// Damage inside each copy of an item of the first turn. Its word stays whole, so that a format with no
/// checksums can give the item back changed.
fn middles(file: &SessionFile, ledger: &Ledger) -> Vec<Damage> {
    if database_of(&file.path).is_some() {
        return Vec::new();
    }
    let (mut usual, mut further) = (Vec::new(), Vec::new());
    for kind in [Kind::Reply, Kind::Call, Kind::Result, Kind::Message] {
        let Some(item) = ledger.items.iter().find(|it| it.kind == kind) else { continue };
        let inside = |at: usize| {
            if kind == Kind::Call { at.saturating_sub(ZEROS + 1) } else { at + item.word.len() + 2 }
        };
        let offsets: Vec<_> = file
            .bytes
            .find_iter(&item.word)
            .map(inside)
            .filter(|at| at + ZEROS < file.bytes.len())
            .collect();
        if !offsets.is_empty() {
            let mut edits = [Edit::Zeros(offsets.clone(), ZEROS), Edit::Garbage(offsets)];
            edits.rotate_left(usize::from(kind == Kind::Result));
            let [one, other] = edits
                .map(|edit| Damage::new(file, edit, positions(ledger, |it| it.step == item.step)));
            usual.push(one);
            further.push(other);
        }
    }
    if !file.bytes.contains_str(&ledger.salt)
        && !file.bytes.starts_with(SQLITE_MAGIC)
        && file.bytes.len() > 4 * ZEROS
    {
        usual.push(Damage::new(
            file,
            Edit::Zeros(vec![file.bytes.len() / 2], ZEROS),
            positions(ledger, |_| true),
        ));
    }
    usual.into_iter().chain(further).collect()
}

fn each(
    trials: &mut Trials,
    occasion: Occasion,
    ways: fn(&SessionFile, &Ledger) -> Vec<Damage>,
    count: usize,
) -> Verdict {
    let base = trials.base()?;
    let mut all = Vec::new();
    for (place, file) in base.files.iter().enumerate() {
        let ways = ways(file, &base.scene.ledger).into_iter().enumerate();
        // The fullest file gets all but one of a default run's trials.
        all.extend(ways.map(|(rank, damage)| {
            (if place == 0 { rank } else { rank + count.max(3) - 2 }, damage)
        }));
    }
    all.sort_by_key(|(rank, _)| *rank);
    all.truncate(trials.run.samples(count, 100));
    if all.is_empty() {
        return Err(Stop::unexercised("no file of the session can be damaged in this way"));
    }
    trials.run.remark(counted(all.len(), "damaged file"));
    for (_, damage) in all {
        if !trials.met_a_hang() {
            trials.play(|stage| suffer(stage, base, occasion, &damage))?;
        }
    }
    Ok(())
}

fn suffer(stage: &mut Stage, base: &Base, occasion: Occasion, damage: &Damage) -> Verdict {
    let folder = stage.sandbox.folder();
    let how = damage.edit.apply(folder, &damage.path)?;
    stage.strike(
        if damage.is_at_the_tail { FaultKind::TornTail } else { FaultKind::Damage },
        occasion,
        how,
    );
    for at in &damage.hits {
        let item = &mut stage.ledger.items[*at];
        item.is_damaged = true;
        if damage.is_at_the_tail {
            item.standing = Standing::Possible;
        }
    }
    let (before, older) = (contents(folder), stage.ledger.items.len());
    let (mut shown, mut has_gone_on) = (Vec::new(), false);
    for _ in 0..2 {
        let earlier_flaws = stage.found.len();
        let ended = stage.plain_turn(Entry::Resume)?;
        // A program that hangs, or dies of a signal, has refused nothing.
        let has_exited = ended.status.is_some_and(|it| it.code().is_some());
        let told = match ended.is_acknowledged {
            true => warning(&ended.output, &base.printed_by_start, &base.printed_by_resume),
            false => ended.output.lines().last().filter(|_| has_exited),
        };
        // Once it has gone on, its own repair must hold.
        if let Some(words) = told.filter(|_| !has_gone_on) {
            stage.history.note(format!("it told of the damage: {}", shortened(words, 120)));
            stage.found.retain(|it| !it.flaw.is_a_loss());
            let unshown = (0..older).filter(|at| !ended.shown.contains(at));
            unshown.for_each(|at| stage.ledger.items[at].standing = Standing::Void);
        } else {
            let silence = if has_gone_on {
                ""
            } else {
                " The program exited with 0, and printed no warning."
            };
            let losses = stage.found[earlier_flaws..].iter_mut().filter(|it| it.flaw.is_a_loss());
            losses
                .filter(|_| ended.is_acknowledged)
                .for_each(|it| it.explanation.push_str(silence));
            if !stage.demand(&ended) {
                break;
            }
        }
        has_gone_on |= ended.is_acknowledged;
        shown = ended.shown;
    }
    if let Some(explanation) = destroyed(stage, &before, damage, &shown, has_gone_on) {
        stage.note(Flaw::HistoryDestroyed, None, Vec::new(), explanation);
    }
    Ok(())
}

/// What the damage had left whole, and is now neither in a file nor in the session.
fn destroyed(
    stage: &Stage,
    before: &Contents,
    damage: &Damage,
    shown: &[usize],
    has_gone_on: bool,
) -> Option<String> {
    let after = contents(stage.sandbox.folder());
    let is_in =
        |files: &Contents, item: &Item| files.values().any(|bytes| bytes.contains_str(&item.word));
    let items = stage.ledger.items.iter().enumerate();
    let gone = items.filter(|(at, it)| {
        !it.is_damaged && !shown.contains(at) && is_in(before, it) && !is_in(&after, it)
    });
    let gone: Vec<_> = gone.map(|(_, it)| it.label.as_str()).collect();
    if !gone.is_empty() {
        return Some(format!("Whole after the damage, and now in no file: {}.", gone.join(", ")));
    }
    // Where no text can be read, a refusal must at least leave the bytes.
    let bytes = before
        .get(&damage.path)
        .filter(|it| !it.is_empty() && !it.contains_str(&stage.ledger.salt))?;
    let is_kept = after.contains_key(&damage.path) || after.values().any(|it| it == bytes);
    (!has_gone_on && !is_kept)
        .then(|| format!("The program refused the session, and deleted {}.", damage.path.display()))
}
