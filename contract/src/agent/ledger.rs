//! All that was said in a session, and how much of it is due.

use super::wording::Prose;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Message,
    Reply,
    Call,
    Result,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Standing {
    /// It was never sent whole, or its loss is known. Nothing is asked of it.
    Void,
    /// It may be there, once and in its place.
    Possible,
    /// Its turn did not finish, but it has had an effect: a call that ran, or a finished result.
    Owed,
    /// Its turn was acknowledged, or a later one has built on it.
    Kept,
}

#[derive(Clone)]
pub(super) struct Item {
    pub kind: Kind,
    /// As a failure names it: `call 2`.
    pub label: String,
    /// What it is recognised by. No other text holds this word.
    pub word: String,
    /// What must come back. Of a call, that is only the word.
    pub text: String,
    pub turn: usize,
    /// The text, the calls and the results of one reply share a step, and may come in any order.
    pub step: usize,
    pub standing: Standing,
    /// The program has given it to the model in its own turn.
    pub was_sent: bool,
    /// Of a call: its command has had its effect.
    pub has_run: bool,
    /// Of a call: the program lived to see it interrupted.
    pub was_watched: bool,
    /// The harness has damaged its record.
    pub is_damaged: bool,
}

#[derive(Clone)]
pub(super) struct Ledger {
    /// A call's result follows it at once.
    pub items: Vec<Item>,
    /// The end of every word.
    pub salt: String,
    /// Two turns that ran at the same time.
    pub overlap: Option<[usize; 2]>,
    steps: usize,
}

impl Item {
    pub fn is_due(&self) -> bool {
        self.standing >= Standing::Owed
    }

    pub fn raise_to(&mut self, standing: Standing) {
        if self.standing != Standing::Void && self.standing < standing {
            self.standing = standing;
        }
    }

    /// Of a call. Providers take only letters, digits and `_`.
    pub fn id(&self) -> String {
        self.word.replace('-', "_")
    }
}

impl Ledger {
    pub fn new(salt: String) -> Self {
        Self { items: Vec::new(), salt, overlap: None, steps: 0 }
    }

    pub fn next_step(&mut self) {
        self.steps += 1;
    }

    pub fn turns(&self) -> usize {
        self.items.iter().filter(|it| it.kind == Kind::Message).count()
    }

    /// Gives its position.
    pub fn add(&mut self, kind: Kind, turn: usize, prose: Prose) -> usize {
        let noun = format!("{kind:?}").to_lowercase();
        let number = 1 + self.items.iter().filter(|it| it.kind == kind).count();
        let word = format!("{noun}-{number}-{}", self.salt);
        self.items.push(Item {
            kind,
            label: format!("{noun} {number}"),
            text: if kind == Kind::Call { word.clone() } else { prose.around(&word) },
            word,
            turn,
            step: self.steps,
            standing: Standing::Possible,
            was_sent: false,
            has_run: false,
            was_watched: false,
            is_damaged: false,
        });
        self.items.len() - 1
    }

    pub fn calls(&self) -> Vec<usize> {
        (0..self.items.len()).filter(|at| self.items[*at].kind == Kind::Call).collect()
    }

    /// Whether the one must come before the other.
    pub fn precedes(&self, one: &Item, other: &Item) -> bool {
        let raced =
            |turns: [usize; 2]| turns == [one.turn, other.turn] || turns == [other.turn, one.turn];
        one.step < other.step && !self.overlap.is_some_and(raced)
    }

    /// Its items, with no more asked of each than at an earlier time.
    pub fn as_of(&self, earlier: &Self) -> Self {
        let mut ledger = self.clone();
        for (at, item) in ledger.items.iter_mut().enumerate() {
            let then = earlier.items.get(at);
            item.standing = then.map_or(Standing::Possible, |it| it.standing);
            item.has_run = then.is_some_and(|it| it.has_run);
        }
        ledger
    }
}
