//! The points at which a defect can be planted in the journal store.

use std::sync::Arc;

use sessionproof::layer::{Call, Layer, Layered, Reply};
use sessionproof::{Backend, Entry, Result, Write};

use super::base::{Connection, Db, Journal, Session};
use crate::Defect;
use crate::defect::Subject;

/// A defect that has its words, and not yet its code.
pub(super) struct Draft {
    name: &'static str,
    rules: &'static [&'static str],
    description: &'static str,
    base: (&'static str, Journal),
}

pub(super) fn defect(
    name: &'static str,
    rules: &'static [&'static str],
    description: &'static str,
) -> Draft {
    Draft { name, rules, description, base: ("journal", Journal::new()) }
}

/// The id of the call's session, or of none.
pub(super) fn id(call: &Call) -> String {
    call.session().unwrap_or_default().to_owned()
}

pub(super) fn commit(session: &str, writes: Vec<Write>) -> Call {
    Call::Commit { session: session.to_owned(), writes, expected_seq: None }
}

pub(super) fn is_entry(write: &Write) -> bool {
    matches!(write, Write::Entry(_))
}

/// A function that a store can hold.
pub(super) trait Hook: Send + Sync + 'static {}
impl<T: Send + Sync + 'static> Hook for T {}

impl Draft {
    /// Starts from a journal store with other claims.
    pub fn based_on(self, base: (&'static str, Journal)) -> Self {
        Self { base, ..self }
    }

    /// Plants it in a store of another kind.
    pub fn in_store<B: Backend + 'static>(self, sound: (&str, B), broken: B) -> Defect {
        let sound = (sound.0, Subject::store(sound.1));
        Defect::new(self.name, self.rules, self.description, sound, Subject::store(broken))
    }

    fn with(self, change: impl FnOnce(&mut Journal)) -> Defect {
        let (sound, mut broken) = (self.base.clone(), self.base.1.clone());
        change(&mut broken);
        self.in_store(sound, broken)
    }

    /// Takes the place of [`Db::answer`].
    pub fn answers(self, answer: impl Fn(&mut Db, Call) -> Result<Reply> + Hook) -> Defect {
        self.with(|store| store.answer = Arc::new(answer))
    }

    /// Changes the data or the call, which is then answered correctly.
    pub fn before(self, change: impl Fn(&mut Db, &mut Call) + Hook) -> Defect {
        self.answers(move |db, mut call| {
            change(db, &mut call);
            db.answer(call)
        })
    }

    /// Changes the data or the reply of a call that succeeded.
    pub fn after(self, change: impl Fn(&mut Db, &Call, &mut Reply) + Hook) -> Defect {
        self.answers(move |db, call| {
            let mut reply = db.answer(call.clone())?;
            change(db, &call, &mut reply);
            Ok(reply)
        })
    }

    /// Changes a session once a commit has been stored in it.
    pub fn after_commit(self, change: impl Fn(&mut Session) + Hook) -> Defect {
        self.after(move |db, call, _| {
            if let Call::Commit { session, .. } = call {
                change(db.create(session));
            }
        })
    }

    /// Changes a new fork, given its source.
    pub fn after_fork(self, change: impl Fn(&mut Session, &Session) + Hook) -> Defect {
        self.after(move |db, call, reply| {
            if let Call::Fork { source, session, .. } = call {
                let source = db.create(source).clone();
                change(db.create(session), &source);
                *reply = Reply::Meta(db.create(session).meta(session));
            }
        })
    }

    /// Changes each write of a commit.
    pub fn on_write(self, change: impl Fn(&mut Write) + Hook) -> Defect {
        self.before(move |_, call| {
            if let Call::Commit { writes, .. } = call {
                writes.iter_mut().for_each(&change);
            }
        })
    }

    /// Changes each entry of a commit.
    pub fn on_entry(self, change: impl Fn(&mut Entry) + Hook) -> Defect {
        self.on_write(move |write| {
            if let Write::Entry(entry) = write {
                change(entry);
            }
        })
    }

    /// Changes what `entries` returns.
    pub fn on_log(self, change: impl Fn(&mut Vec<Entry>) + Hook) -> Defect {
        self.after(move |_, call, reply| {
            if let (Call::Entries { .. }, Reply::Entries(log)) = (call, reply) {
                change(log);
            }
        })
    }

    /// Changes each session that a new connection finds.
    pub fn on_reopen(self, change: fn(&mut Session)) -> Defect {
        self.with(|store| store.opened = change)
    }

    /// Wraps each connection.
    pub fn layer<L: Layer + 'static>(
        self,
        wrap: impl Fn(Connection) -> Result<L> + Hook,
    ) -> Defect {
        self.with(|store| store.wrap = Arc::new(move |it| Ok(Box::new(Layered(wrap(it)?)))))
    }

    /// Takes each call outside the lock, with some state for each connection.
    pub fn around<S: Default + Send + 'static>(self, call: Intercept<S>) -> Defect {
        self.layer(move |connection| Ok(Around(connection, S::default(), call)))
    }
}

type Intercept<S> = fn(&mut Connection, &mut S, Call) -> Result<Reply>;

struct Around<S>(Connection, S, Intercept<S>);

impl<S: Send> Layer for Around<S> {
    fn call(&mut self, call: Call) -> Result<Reply> {
        self.2(&mut self.0, &mut self.1, call)
    }
}
