//! Judges a request to the model against the ledger. Whatever else the program adds is ignored.

use sessionproof_model_server::{Part, Request, Role};

use super::flaw::Flaw;
use super::ledger::{Item, Kind, Ledger, Standing};
use super::wording::says_it_never_ran;
use crate::model::{Row, diff};
use crate::text::shortened;
use crate::{Claims, Durability};

/// A request as a flat list, the same for every API.
pub(super) struct Transcript(Vec<Piece>);

struct Piece {
    /// None for instructions.
    kind: Option<Kind>,
    text: String,
    /// Of a call or a result.
    id: String,
}

/// A piece, and an offset in its text.
type Place = (usize, usize);

impl Transcript {
    /// Neighbouring texts of one role are joined, since programs split and merge them.
    pub fn of(request: &Request) -> Self {
        let mut pieces: Vec<Piece> = Vec::new();
        for (role, part) in request.parts() {
            let (kind, text, id) = match (part, role) {
                (Part::Call(call), _) => (Some(Kind::Call), &call.arguments, &*call.id),
                (Part::Result(result), _) => (Some(Kind::Result), &result.text, &*result.call_id),
                (Part::Text(text), Role::Assistant) => (Some(Kind::Reply), text, ""),
                (Part::Text(text), Role::System) => (None, text, ""),
                (Part::Text(text), _) => (Some(Kind::Message), text, ""),
                (Part::Other(_), _) => continue,
            };
            let is_text = matches!(part, Part::Text(_));
            match pieces.last_mut().filter(|last| is_text && last.kind == kind) {
                Some(last) => last.text.push_str(text),
                None => pieces.push(Piece { kind, text: text.clone(), id: id.to_owned() }),
            }
        }
        Self(pieces)
    }

    fn pieces_of(&self, kind: Kind) -> impl Iterator<Item = (usize, &Piece)> {
        self.0.iter().enumerate().filter(move |(_, it)| it.kind == Some(kind))
    }

    /// Each whole copy of the item, in its own role.
    pub fn copies(&self, item: &Item) -> Vec<Place> {
        let mut places = Vec::new();
        for (position, piece) in self.pieces_of(item.kind) {
            places.extend(piece.text.match_indices(&item.text).map(|(at, _)| (position, at)));
        }
        places
    }

    /// Where the item starts, whole or not, and in any role.
    pub fn place(&self, item: &Item) -> Option<Place> {
        let find =
            |(position, piece): (usize, &Piece)| Some((position, piece.text.find(&item.word)?));
        let by_id = |it: &Piece| {
            it.text.contains(&item.id()) || (it.kind == Some(Kind::Call) && it.id == item.id())
        };
        let elsewhere = || self.0.iter().enumerate().find_map(find);
        let named =
            || Some((self.0.iter().position(by_id).filter(|_| item.kind == Kind::Call)?, 0));
        self.pieces_of(item.kind).find_map(find).or_else(elsewhere).or_else(named)
    }

    /// A program may retell a history in the text of another role.
    fn is_whole(&self, item: &Item) -> bool {
        let is_retold = |(position, _): Place| self.0[position].kind != Some(item.kind);
        !self.copies(item).is_empty() || self.place(item).is_some_and(is_retold)
    }

    /// The item as the program has given it, from its first word to its last.
    pub fn rendering(&self, item: &Item) -> Option<&str> {
        let (position, start) = self.place(item)?;
        let text = &self.0[position].text;
        text.get(start..text.rfind(&item.word)? + item.word.len())
    }

    /// What the model is told about this call.
    pub fn result_of(&self, call: &Item) -> Option<&str> {
        let (position, _) = *self.copies(call).first()?;
        let mut results = self.pieces_of(Kind::Result);
        let (_, result) =
            results.find(|(at, it)| *at > position && it.id == self.0[position].id)?;
        Some(&result.text)
    }
}

/// What is wrong with a request, and the history that was due beside the one that came.
pub(super) struct Judgement {
    pub flaws: Vec<(Flaw, String)>,
    pub diff: Vec<String>,
    /// The positions of the items that are missing or changed.
    pub failed: Vec<usize>,
    /// The positions of those that are there, whole.
    pub shown: Vec<usize>,
}

/// `due` has the positions of what must be there. The message of `turn` may be echoed.
pub(super) fn judge(ledger: &Ledger, due: &[usize], turn: usize, sent: &Transcript) -> Judgement {
    let items = &ledger.items;
    let (mut missing, mut changed, mut shown) = (Vec::new(), Vec::new(), Vec::new());
    for (at, item) in items.iter().enumerate().filter(|(_, it)| it.standing != Standing::Void) {
        match (sent.place(item), due.contains(&at)) {
            (Some(_), _) if sent.is_whole(item) => shown.push(at),
            (Some(_), true) if !item.is_damaged => changed.push(at),
            (None, true) => missing.push(at),
            _ => {}
        }
    }
    let mut flaws = losses(ledger, due, &missing);
    flaws.extend(changed.first().map(|at| (Flaw::Altered, alteration(&items[*at], sent))));
    let there = || shown.iter().map(|at| &items[*at]);
    let is_echo = |it: &Item| it.turn == turn && it.kind == Kind::Message && !it.was_sent;
    if let Some(item) = there().find(|it| !is_echo(it) && sent.copies(it).len() > 1) {
        flaws.push((Flaw::Repeated, format!("The model was given {} more than once.", item.label)));
    } else if let Some((early, late)) = misordered(ledger, there().filter(|it| !is_echo(it)), sent)
    {
        flaws.push((Flaw::Reordered, format!("The model was given {late} before {early}.")));
    }
    // What stands in for a result that was lost is part of that loss.
    let is_open = |at: &usize| {
        due.contains(at) && !items[*at].is_damaged && items[at + 1].standing == Standing::Possible
    };
    let denied = ledger.calls().into_iter().filter(is_open).find_map(|at| {
        let (call, result) = (&items[at], sent.result_of(&items[at])?);
        let is_denied =
            !result.contains(&items[at + 1].word) && says_it_never_ran(result, call.was_watched);
        (call.has_run && is_denied).then(|| {
            let told = shortened(result, 200);
            format!(
                "The command of {} had had its effect. The model was told: {told:?}",
                call.label
            )
        })
    });
    flaws.extend(denied.map(|text| (Flaw::ToldNeverRan, text)));
    let expected = (0..items.len()).filter(|at| due.contains(at) || shown.contains(at));
    let expected: Vec<_> = expected.map(|at| Row::plain(items[at].label.clone())).collect();
    let diff = diff(&expected, &rows(ledger, sent), &Claims::new(Durability::None));
    Judgement { flaws, diff, failed: [missing, changed].concat(), shown }
}

/// The gravest loss alone, since it explains the others.
fn losses(ledger: &Ledger, due: &[usize], missing: &[usize]) -> Vec<(Flaw, String)> {
    let lost = || missing.iter().map(|at| &ledger.items[*at]);
    let kept: Vec<_> = lost().filter(|it| it.standing == Standing::Kept).collect();
    let labels = |items: &[&Item]| items.iter().map(|it| &*it.label).collect::<Vec<_>>().join(", ");
    if !kept.is_empty() {
        let flaw = if missing.len() == due.len() {
            Flaw::SessionReplaced
        } else if kept.iter().all(|it| it.is_damaged) {
            Flaw::DamagedRecordSkipped
        } else if kept.iter().all(|it| matches!(it.kind, Kind::Call | Kind::Result)) {
            Flaw::ToolHistoryLost
        } else {
            Flaw::HistoryLost
        };
        return vec![(flaw, format!("Lost from finished turns: {}.", labels(&kept)))];
    }
    let first = lost().find(|it| it.kind == Kind::Call).or_else(|| lost().next());
    Vec::from_iter(first.map(|it| match it.kind {
        Kind::Call => {
            (Flaw::CallLost, format!("Lost: {}, whose command had had its effect.", it.label))
        }
        _ => (Flaw::ResultLost, format!("Lost: {}, although its command had finished.", it.label)),
    }))
}

fn alteration(item: &Item, sent: &Transcript) -> String {
    let came = sent.place(item).map_or("", |(position, at)| &sent.0[position].text[at..]);
    let common =
        item.text.chars().zip(came.chars()).take_while(|(one, other)| one == other).count();
    let [due, came] = [&*item.text, came]
        .map(|text| text.chars().skip(common.saturating_sub(20)).take(60).collect::<String>());
    format!(
        "The text of {} differs from character {}.\n  due:  {due:?}\n  came: {came:?}",
        item.label,
        common + 1
    )
}

/// The labels of two items, of which the first should have come first.
fn misordered<'i>(
    ledger: &Ledger,
    items: impl Iterator<Item = &'i Item>,
    sent: &Transcript,
) -> Option<(&'i str, &'i str)> {
    // Recovery may add a result late, where the provider allows that.
    let fixed = items.filter(|it| it.kind != Kind::Result || it.is_due());
    let placed: Vec<_> = fixed.filter_map(|it| Some((it, *sent.copies(it).first()?))).collect();
    placed.iter().find_map(|(early, at)| {
        let (late, _) =
            placed.iter().find(|(it, place)| ledger.precedes(early, it) && place < at)?;
        Some((&*early.label, &*late.label))
    })
}

/// What came, by label, with the results and the empty replies that the program made up.
fn rows(ledger: &Ledger, sent: &Transcript) -> Vec<Row> {
    let mut rows = Vec::new();
    for item in &ledger.items {
        let copies = sent.copies(item);
        let otherwise = if sent.is_whole(item) { "" } else { ", changed" };
        let other = sent.place(item).filter(|_| copies.is_empty());
        rows.extend(other.map(|place| (place, format!("{}{otherwise}", item.label))));
        rows.extend(copies.into_iter().map(|place| (place, item.label.clone())));
    }
    for (position, piece) in sent.0.iter().enumerate() {
        let made_up = match piece.kind {
            _ if rows.iter().any(|((at, _), _)| *at == position) => continue,
            Some(Kind::Result) => format!("a result: {:?}", shortened(&piece.text, 60)),
            Some(Kind::Call) => format!("a call: {}", shortened(&piece.text, 60)),
            Some(Kind::Reply) if piece.text.is_empty() => "an empty reply".to_owned(),
            _ => continue,
        };
        rows.push(((position, 0), made_up));
    }
    rows.sort();
    rows.into_iter().map(|(_, label)| Row::plain(label)).collect()
}
