//! A session that is too large for one buffer or one string.
//!
//! The model would hold a second copy of it, so each payload is made again when it is compared.

use std::sync::Mutex;

use super::Table;
use super::on_disk::filler;
use crate::harness::{Context, Driver, Stop, Verdict};
use crate::history::Outcome;
use crate::layer::{Call, Reply};
use crate::model::{Mismatch, entry_rows};
use crate::sync::Locked;
use crate::{Capability, Entry, Payload, Write};

pub(super) const RULES: Table = &[("log.large", large)];

/// Within the size that `payload.ordinary` demands.
const ENTRY_BYTES: usize = 190_000;
/// Few, since many stores write the whole session again for each.
const COMMITS: usize = 6;

/// The stores of a run take turns, so that their sessions are not all in memory at once.
static TURN: Mutex<()> = Mutex::new(());

struct Sent {
    parent: Option<usize>,
    acknowledged: bool,
}

/// The entries that were sent, by number.
struct Log {
    text: String,
    sent: Vec<Sent>,
}

fn large(cx: &Context) -> Verdict {
    let _turn = TURN.locked();
    let wanted = (cx.run.budget(64, 512) << 20) / ENTRY_BYTES + 2;
    // Not in memory: `/dev/shm` often has only 64 MiB.
    let mut driver = cx.driver()?;
    driver.steps("create s1\ncreate s2\ncommit s2 e1")?;
    driver.known.model.forget("s1");
    let mut log = Log { text: filler(0, ENTRY_BYTES), sent: Vec::new() };
    let mut batch = wanted.div_ceil(COMMITS);
    // A store may limit the size of a commit, or of a session.
    while batch > 0 && log.acknowledged() < wanted {
        if !log.commit(&mut driver, batch.min(wanted - log.acknowledged()))? {
            batch /= 4;
        }
    }
    if log.acknowledged() == 0 {
        return Err(Stop::unexercised("every commit was refused"));
    }
    if cx.is_durable() {
        driver.reconnect()?;
        log.commit(&mut driver, 1)?;
    }
    log.compare(&mut driver)?;
    driver.audit_session("s2")?;
    let more = if batch == 0 { ", and more refused" } else { "" };
    cx.run.remark(format!("{} MiB kept{more}", (log.acknowledged() * ENTRY_BYTES) >> 20));
    Ok(())
}

/// The entry with a mark in place of the text that ends its last string. Parsing it all would be slow.
fn without(entry: &Entry, text: &str) -> Entry {
    let mut entry = entry.clone();
    let parts = entry.payload.as_str().rsplit_once('"');
    let payload = match parts.and_then(|(start, end)| Some((start.strip_suffix(text)?, end))) {
        Some((start, end)) => format!("{start}…\"{end}"),
        None => return entry,
    };
    entry.payload = payload.into();
    entry
}

impl Log {
    fn acknowledged(&self) -> usize {
        self.sent.iter().filter(|it| it.acknowledged).count()
    }

    fn text_of(&self, number: usize) -> String {
        let (head, tail) = self.text.split_at(number % ENTRY_BYTES);
        [tail, head].concat()
    }

    fn entry(&self, number: usize) -> Entry {
        let id = |number| format!("e{}", number + 1);
        let payload = Payload::from(format!(r#"{{"text":"{}"}}"#, self.text_of(number)));
        Entry::new(id(number), self.sent[number].parent.map(id), "message", payload)
    }

    /// Says whether the commit was acknowledged.
    fn commit(&mut self, driver: &mut Driver, count: usize) -> Verdict<bool> {
        let numbers = self.sent.len()..self.sent.len() + count;
        let mut parent = self.sent.iter().rposition(|it| it.acknowledged);
        for number in numbers.clone() {
            self.sent.push(Sent { parent: parent.replace(number), acknowledged: false });
        }
        let writes = numbers.clone().map(|number| Write::Entry(self.entry(number))).collect();
        let call = Call::Commit { session: "s1".to_owned(), writes, expected_seq: None };
        let (first, size) = (numbers.start + 1, count * ENTRY_BYTES / 1_000);
        let text = format!("commit s1 e{first} to e{}, {size} KB", numbers.end);
        let mut result = driver.link.call(&text, &call)?;
        if result.is_ok() && driver.can(Capability::Flush) {
            result = driver.link.call("flush", &Call::Flush {})?;
        }
        driver.link.history.step(&text, Outcome::of(&result));
        self.sent[numbers].iter_mut().for_each(|it| it.acknowledged = result.is_ok());
        Ok(result.is_ok())
    }

    /// Every acknowledged entry is there, in order. Other rules judge what a failed commit leaves.
    fn compare(&self, driver: &mut Driver) -> Verdict {
        let read = Call::Entries { session: "s1".to_owned() };
        let result = driver.link.call("entries s1", &read)?;
        let wrong =
            |due: String| driver.mismatched("entries s1", &read, &result, Mismatch::Expected(due));
        let Ok(Reply::Entries(found)) = &result else { return Err(wrong("ok".to_owned())) };
        let mut found = found.iter().peekable();
        for (number, sent) in self.sent.iter().enumerate() {
            let due = self.entry(number);
            let text = self.text_of(number);
            let row = |entry| entry_rows([&without(entry, &text)]).remove(0);
            let is_same = |entry| row(&due).admits(&row(entry), driver.link.cx.claims());
            match found.next_if(|it| it.id == due.id) {
                Some(entry) if !is_same(entry) => {
                    return Err(wrong(format!("{} as it was committed, and it differs", due.id)));
                }
                None if sent.acknowledged => {
                    return Err(wrong(format!("{} next, and it is not there", due.id)));
                }
                _ => {}
            }
        }
        found.next().map_or(Ok(()), |it| Err(wrong(format!("the log to end before {:?}", it.id))))
    }
}
