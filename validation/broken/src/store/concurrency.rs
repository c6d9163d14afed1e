//! Connections that share a place.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sessionproof::layer::{Call, Layer, Reply};
use sessionproof::{Capability, Durability, Error, ErrorKind, Result, Write};

use super::base::{Connection, Db, Journal, Origin, refusal};
use super::plant::{Draft, commit, defect, id};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    vec![
        defect(
            "log-cached-for-ever",
            &["concurrency.two-connections"],
            "a connection reads a log again only after its own writes",
        )
        .around(|store, cache: &mut BTreeMap<String, Reply>, call| {
            cache.retain(|_, _| !call.is_write());
            match (&call, cache.get(&id(&call))) {
                (Call::Entries { .. }, Some(log)) => Ok(log.clone()),
                (Call::Entries { session }, None) => store
                    .call(call.clone())
                    .inspect(|log| _ = cache.insert(session.clone(), log.clone())),
                _ => store.call(call),
            }
        }),
        defect(
            "misses-others-delete",
            &["concurrency.sees-delete"],
            "a connection goes on with a session that another has deleted",
        )
        .answers(|db, call| match call {
            Call::Delete { .. } if db.origin == Origin::CatchingUp => Ok(Reply::Done),
            call => db.answer(call),
        }),
        defect(
            "append-without-lock",
            &["concurrency.threads", "concurrency.processes"],
            "a commit finds the end of the log, and later writes there",
        )
        .appends_where_it_looked(Racer::commit_at_the_end),
        defect(
            "lock-is-a-mutex",
            &["concurrency.processes"],
            "commits are kept apart by a mutex, which other processes cannot see",
        )
        .appends_where_it_looked(|racer, call| {
            static LOCK: Mutex<()> = Mutex::new(());
            let _held = LOCK.lock();
            racer.commit_at_the_end(call)
        }),
        defect(
            "commit-visible-in-halves",
            &["concurrency.threads"],
            "a reader can see the first write of a commit without the rest",
        )
        .based_on((
            "unnumbered-journal",
            never_killed().claiming(|it| it.without([Capability::Seq])),
        ))
        .races_on_its_base(|racer, call| match call {
            Call::Commit { session, mut writes, expected_seq: None }
                if writes.len() > 1 && racer.has_rivals() =>
            {
                let rest = writes.split_off(1);
                racer.store.call(commit(&session, writes))?;
                racer.pause();
                racer.store.call(commit(&session, rest))
            }
            call => racer.store.call(call),
        }),
        defect(
            "index-without-lock",
            &["concurrency.own-sessions"],
            "create rewrites the index of sessions without a lock",
        )
        .races(|racer, call| {
            let index = racer.store.dir.join("index");
            let read = serde_json::from_slice(&fs::read(&index).unwrap_or_default());
            let mut indexed: Vec<String> = read.unwrap_or_default();
            let mut reply = racer.store.call(call.clone())?;
            if let Reply::Sessions(list) = &mut reply {
                list.retain(|it| indexed.contains(&it.id));
            } else if call.is_write() && !indexed.contains(&id(&call)) {
                racer.pause_once();
                indexed.push(id(&call));
                fs::write(index, serde_json::to_vec(&indexed)?)?;
            }
            Ok(reply)
        }),
        defect(
            "held-lock-is-an-error",
            &["concurrency.own-sessions-succeed"],
            "create fails, and does not say busy, while another holds the lock",
        )
        .races(|racer, call| {
            let Call::Create { .. } = call else { return racer.store.call(call) };
            let lock = File::create(racer.store.dir.join("lock"))?;
            lock.try_lock().map_err(|_| Error::io("the database is locked"))?;
            racer.pause_once();
            racer.store.call(call)
        }),
        defect(
            "commit-does-not-wait",
            &["concurrency.scheduled-waits"],
            "a commit fails, and does not say busy, while another holds the lock",
        )
        .races(|racer, call| {
            let Call::Commit { .. } = call else { return racer.store.call(call) };
            let lock = File::create(racer.store.dir.join("lock"))?;
            lock.try_lock().map_err(|_| Error::io("the database is locked"))?;
            racer.store.call(call)
        }),
        defect(
            "create-checks-then-acts",
            &["concurrency.create"],
            "create finds the id free, and later writes an empty session",
        )
        .races(|racer, call| {
            if matches!(call, Call::Create { .. }) && !racer.finds(&id(&call)) {
                racer.pause();
                racer.store.call(Call::Import { session: id(&call), entries: Vec::new() })?;
            }
            racer.store.call(call)
        }),
        defect(
            "condition-before-lock",
            &["concurrency.conditional"],
            "the expected number is compared before the lock is taken",
        )
        .races(|racer, call| match call {
            Call::Commit { session, writes, expected_seq: Some(seq) } => {
                if racer.next_seq(&session)? != seq {
                    return refusal(ErrorKind::Conflict, "another commit came first");
                }
                racer.pause();
                racer.store.call(commit(&session, writes))
            }
            call => racer.store.call(call),
        }),
        defect(
            "commit-outlives-delete",
            &["concurrency.delete"],
            "a commit finds the session, and later opens it in a mode that makes it",
        )
        .races(|racer, call| {
            if matches!(call, Call::Commit { .. }) && racer.finds(&id(&call)) {
                racer.pause();
                racer.store.call(Call::Create { session: id(&call) })?;
            }
            racer.store.call(call)
        }),
        defect(
            "fork-in-two-transactions",
            &["concurrency.fork"],
            "a fork copies the log, and later the values",
        )
        .races(|racer, call| {
            let reply = racer.store.call(call.clone())?;
            racer.pause();
            if let Call::Fork { source, session, point: None } = call
                && racer.finds(&source)
            {
                let rows = &racer.store.db.create(&source).rows;
                let is_value =
                    |it: &Write| matches!(it, Write::SetValue { .. } | Write::DeleteValue { .. });
                let values = rows.iter().map(|it| it.write.clone()).filter(is_value).collect();
                racer.store.call(commit(&session, values))?;
            }
            Ok(reply)
        }),
        defect(
            "fork-checks-then-acts",
            &["concurrency.fork-target"],
            "a fork finds its id free, and later replaces whatever has it",
        )
        .races(|racer, call| {
            if matches!(call, Call::Fork { .. }) && !racer.finds(&id(&call)) {
                racer.pause();
                racer.store.call(Call::Delete { session: id(&call) })?;
            }
            racer.store.call(call)
        }),
        defect(
            "busy-after-commit",
            &["concurrency.threads"],
            "a commit is stored, and then says busy because a checkpoint found other connections",
        )
        .races(|racer, call| {
            let reply = racer.store.call(call.clone())?;
            if matches!(call, Call::Commit { .. }) && racer.has_rivals() {
                return refusal(ErrorKind::Busy, "the database is locked");
            }
            Ok(reply)
        }),
    ]
}

type Race = fn(&mut Racer, Call) -> Result<Reply>;

/// A connection that holds its race's window open, so that the race is lost even on one core.
struct Racer {
    store: Connection,
    race: Race,
    /// Its file among those of the open connections, in any process.
    presence: PathBuf,
    /// Uneven, so that racers do not wake in step.
    window: Duration,
    pauses: u32,
}

impl Racer {
    /// Enough to be caught, and few enough that the other rules end soon.
    const MOST_PAUSES: u32 = 6;

    fn new(store: Connection, race: Race) -> Result<Self> {
        static CONNECTIONS: AtomicU32 = AtomicU32::new(0);
        let (process, number) = (std::process::id(), CONNECTIONS.fetch_add(1, Ordering::Relaxed));
        let folder = store.dir.join("connections");
        fs::create_dir_all(&folder)?;
        let presence = folder.join(format!("{process}-{number}"));
        File::create(&presence)?;
        let window = Duration::from_millis(20 + 7 * u64::from((process ^ number) % 4));
        Ok(Self { store, race, presence, window, pauses: 0 })
    }

    fn has_rivals(&self) -> bool {
        fs::read_dir(self.store.dir.join("connections")).is_ok_and(|all| all.count() > 1)
    }

    fn pause(&mut self) {
        if self.pauses < Self::MOST_PAUSES && self.has_rivals() {
            self.pauses += 1;
            std::thread::sleep(self.window);
        }
    }

    /// For a race that begins with connecting, when no rival may be there yet.
    fn pause_once(&mut self) {
        if std::mem::replace(&mut self.pauses, 1) == 0 {
            std::thread::sleep(self.window);
        }
    }

    fn finds(&mut self, session: &str) -> bool {
        self.store.call(Call::Open { session: session.to_owned() }).is_ok()
    }

    fn next_seq(&mut self, session: &str) -> Result<u64> {
        self.store.call(Call::Open { session: session.to_owned() })?;
        Ok(self.store.db.session(session)?.last_seq + 1)
    }

    /// Passes the end that it found as `expected_seq`.
    fn commit_at_the_end(&mut self, mut call: Call) -> Result<Reply> {
        if let Call::Commit { session, expected_seq, .. } = &mut call {
            *expected_seq = Some(self.next_seq(session)?);
            self.pause();
        }
        self.store.call(call)
    }
}

impl Layer for Racer {
    fn call(&mut self, call: Call) -> Result<Reply> {
        (self.race)(self, call)
    }
}

impl Drop for Racer {
    fn drop(&mut self) {
        // A file that stays only costs pauses.
        let _ = fs::remove_file(&self.presence);
    }
}

/// Takes `expected_seq` as the place to write at, over whatever is there.
fn overwrite(db: &mut Db, mut call: Call) -> Result<Reply> {
    if let Call::Commit { session, expected_seq, .. } = &mut call
        && let Some(end) = expected_seq.take()
    {
        db.session(session)?.rows.retain(|it| it.seq < end);
    }
    db.answer(call)
}

/// A racer's presence file would outlast a crash, which would be a second defect.
fn never_killed() -> Journal {
    let mut store = Journal::new();
    store.claims.durability = Durability::Restart;
    store
}

impl Draft {
    fn races(self, race: Race) -> Defect {
        self.based_on(("unkilled-journal", never_killed())).races_on_its_base(race)
    }

    fn races_on_its_base(self, race: Race) -> Defect {
        self.layer(move |store| Racer::new(store, race))
    }

    fn appends_where_it_looked(self, race: Race) -> Defect {
        let store = never_killed().claiming(|it| it.without([Capability::ConditionalCommit]));
        self.based_on(("positional-journal", Journal { answer: Arc::new(overwrite), ..store }))
            .races_on_its_base(race)
    }
}
