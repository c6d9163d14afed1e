//! What becomes of a place over time: its files grow old, and its sessions come and go.

use std::fs::{File, FileTimes};
use std::path::Path;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use super::Table;
use super::every_kind::side_writes;
use super::on_disk::{filler, in_sight};
use crate::harness::{Context, Driver, Stop, Transport, Verdict};
use crate::history::{FaultKind, Outcome};
use crate::layer::{Call, Reply};
use crate::model::Tolerance;
use crate::report::SkipReason;
use crate::text::counted;
use crate::{Capability, Entry, ErrorKind, Write};

pub(super) const RULES: Table =
    &[("age.kept", kept), ("age.expiry", expiry), ("age.deleted-leave-nothing", no_litter)];

/// Over a year, which is a common limit.
const AGE: Duration = Duration::from_secs(400 * 24 * 60 * 60);
const OLD_SESSIONS: [&str; 3] = ["s1", "s2", "s3"];

/// A place whose files are old, after all that might start a sweep: a new process, and a new session.
fn aged<'c>(cx: &'c Context) -> Verdict<Driver<'c>> {
    in_sight(cx)?;
    let mut driver = cx.fast_driver()?;
    for session in OLD_SESSIONS {
        let beside = side_writes(cx, "e1", 1);
        driver.steps(format!(
            "create {session}\ncommit {session} e1 {beside}\ncommit {session} e2"
        ))?;
    }
    driver.disconnect()?;
    grow_old(&driver.link.scratch.place.dir)?;
    driver
        .link
        .history
        .fault(FaultKind::Age, "every file made 400 days old, and connected from a new process");
    driver.link.transport = Transport::Process(cx.new_process()?);
    driver.link.connect()?;
    driver.steps("create fresh\ncommit fresh e1")?;
    Ok(driver)
}

pub(super) fn grow_old(dir: &Path) -> Verdict {
    let then = SystemTime::now() - AGE;
    for item in WalkDir::new(dir) {
        let item = item.map_err(std::io::Error::from)?;
        if item.file_type().is_file() || (cfg!(unix) && item.file_type().is_dir()) {
            let file = File::options().read(true).write(!cfg!(unix)).open(item.path())?;
            file.set_times(FileTimes::new().set_accessed(then).set_modified(then))?;
        }
    }
    Ok(())
}

fn kept(cx: &Context) -> Verdict {
    if cx.can(Capability::Retention) {
        return Err(Stop::NotMeasured(
            SkipReason::Unclaimed.because("the store claims `retention`"),
        ));
    }
    aged(cx)?.conclude()
}

fn expiry(cx: &Context) -> Verdict {
    let mut driver = aged(cx)?;
    // Any of these may be what sweeps.
    if cx.can(Capability::Listing) {
        driver.link.call("list", &Call::List {}).map(drop)?;
    }
    driver.reconnect()?;
    let mut expired = 0;
    for session in OLD_SESSIONS.map(String::from) {
        let text = format!("entries {session}");
        let result = driver.link.call(&text, &Call::Entries { session: session.clone() })?;
        let is_gone = match &result {
            Ok(reply) => matches!(reply, Reply::Entries(entries) if entries.is_empty()),
            Err(error) => error.kind() == ErrorKind::NotFound,
        };
        if is_gone {
            driver.link.history.step(&text, Outcome::of(&result));
            // From here on it is judged as a session that was deleted.
            let deleted = Call::Delete { session };
            driver.judge_quietly(&text, &deleted, &Ok(Reply::Done), Tolerance::Strict)?;
            expired += 1;
        }
    }
    driver.conclude()?;
    cx.run.remark(format!("{expired} of {} expired", counted(OLD_SESSIONS.len(), "old session")));
    Ok(())
}

/// The sessions that are made and deleted between two looks at the folder.
const BATCH: usize = 32;
const MOST_BATCHES: usize = 16;
/// A log-structured store may wait for 64 MiB of garbage before it compacts.
const MOST_WRITTEN: usize = 80 << 20;
const ENTRY_BYTES: usize = 16 << 10;
/// A record of each deletion is no litter.
const BYTES_ALLOWED_EACH: u64 = 1 << 10;

#[derive(Clone, Copy)]
struct Size {
    names: usize,
    bytes: u64,
}

impl Size {
    fn of(dir: &Path) -> Self {
        let all: Vec<_> = WalkDir::new(dir).min_depth(1).into_iter().flatten().collect();
        let files = all.iter().filter_map(|it| it.metadata().ok()).filter(|it| it.is_file());
        Self { names: all.len(), bytes: files.map(|it| it.len()).sum() }
    }
}

/// Goes on until the number of files and their size have each stopped growing once.
fn no_litter(cx: &Context) -> Verdict {
    in_sight(cx)?;
    let mut driver = cx.driver()?;
    driver.steps("create s0\ncommit s0 e1")?;
    let dir = driver.link.scratch.place.dir.clone();
    let (mut size, mut written, mut entries, mut sessions) = (Size::of(&dir), 0, 1, 0);
    let (first, mut names_grow, mut bytes_grow) = (size, true, true);
    while (names_grow || bytes_grow) && sessions < BATCH * MOST_BATCHES && written < MOST_WRITTEN {
        let before = driver.link.history.len();
        for _ in 0..BATCH {
            sessions += 1;
            make_and_delete(&mut driver, sessions, entries)?;
        }
        written += BATCH * entries * ENTRY_BYTES;
        // A store may sweep as it opens, and compact as it closes.
        driver.reconnect()?;
        driver.disconnect()?;
        let now = Size::of(&dir);
        names_grow &= now.names >= size.names + BATCH;
        bytes_grow &= now.bytes > size.bytes + BYTES_ALLOWED_EACH * BATCH as u64;
        (size, entries) = (now, if bytes_grow { (entries * 2).min(48) } else { 1 });
        let left = format!("{} and {} bytes", counted(size.names, "name"), size.bytes);
        driver.link.history.summarise(
            before,
            format!("{BATCH} sessions made and deleted; the folder holds {left}"),
        );
        driver.link.connect()?;
    }
    if names_grow || bytes_grow {
        return Err(driver.link.history.fail("folder-keeps-growing", format!(
            "The folder never stopped growing. Before these {sessions} sessions it held {} and {} bytes.",
            counted(first.names, "name"),
            first.bytes
        )));
    }
    driver.audit_session("s0")
}

fn make_and_delete(driver: &mut Driver, number: usize, entries: usize) -> Verdict {
    let session = format!("s{number}");
    let payload = format!(r#"{{"text":"{}"}}"#, filler(number as u64, ENTRY_BYTES));
    let entry = |at| Write::Entry(Entry::new(format!("e{at}"), None, "message", payload.as_str()));
    let writes = (1..=entries).map(entry).collect();
    driver.steps(format!("create {session}"))?;
    let call = Call::Commit { session: session.clone(), writes, expected_seq: None };
    driver
        .call(&format!("commit {session} e1 to e{entries}"), &call, Tolerance::Strict)
        .map(drop)?;
    driver.settle()?;
    driver.steps(format!("delete {session}"))
}
