//! Judging many commits to one session. Their entries are unique, so the log reveals their order.

use std::collections::HashMap;

use super::race::{Operation, show};
use crate::harness::{Driver, Stop, Verdict};
use crate::layer::{Call, Reply};
use crate::model::{Mismatch, entry_rows};
use crate::{Capability, Claims, Entry, ErrorKind, Result, Write};

struct Commit<'a> {
    operation: &'a Operation,
    /// With the numbers and the time on its receipt.
    entries: Vec<Entry>,
}

/// What is wrong with one read, and the commits that it concerns.
struct Finding<'a> {
    about: Vec<&'a Operation>,
    mismatch: Mismatch,
}

/// Judges every read of the session during the race, and one more now.
pub(super) fn judge(driver: &mut Driver, session: &str, operations: &[Operation]) -> Verdict {
    let own = || operations.iter().filter(|it| it.call.session() == Some(session));
    let commits: Vec<_> = own().filter_map(Commit::of).collect();
    let (text, call) =
        (format!("entries {session}"), Call::Entries { session: session.to_owned() });
    let result = driver.link.call(&text, &call)?;
    let last = Operation { racer: 0, text, call, result, began: u64::MAX, ended: u64::MAX };
    let claims = driver.link.cx.claims();
    let whole = log_of(&last.result).unwrap_or_default();
    for read in
        [&last].into_iter().chain(own().filter(|it| matches!(it.call, Call::Entries { .. })))
    {
        if let Err(finding) = judge_read(read, whole, &commits, claims) {
            let few = own().count() <= 12;
            if !few {
                let calls = own().filter(|it| it.racer > 0).count();
                driver
                    .link
                    .history
                    .note(format!("of {calls} calls, only those concerned are shown"));
            }
            show(&driver.link.history, if few { own().collect() } else { finding.about });
            return Err(failure(driver, read, finding.mismatch));
        }
    }
    driver.known.model.forget(session);
    if driver.can(Capability::Listing) && !whole.is_empty() {
        let result = driver.link.call("list", &Call::List {})?;
        let listed = |reply: &Reply| matches!(reply, Reply::Sessions(all) if all.iter().filter(|it| it.id == session).count() == 1);
        if !result.as_ref().is_ok_and(listed) {
            show(&driver.link.history, own());
            return Err(driver.mismatched(
                "list",
                &result,
                Mismatch::Expected(format!("{session} to be listed once")),
            ));
        }
    }
    Ok(())
}

fn failure(driver: &Driver, read: &Operation, mismatch: Mismatch) -> Stop {
    if read.racer == 0 {
        return driver.mismatched(&read.text, &read.result, mismatch);
    }
    driver
        .mismatched(&read.shown(), &read.result, mismatch)
        .explained("That read was made during the race.")
}

impl<'a> Commit<'a> {
    fn of(operation: &'a Operation) -> Option<Self> {
        let Call::Commit { writes, .. } = &operation.call else { return None };
        let stamped = |(at, write): (usize, &Write)| match (write, &operation.result) {
            (Write::Entry(entry), Ok(Reply::Committed(Some(receipt)))) => {
                let mut entry = entry.clone();
                (entry.seq, entry.timestamp) =
                    (receipt.seqs.get(at).copied(), Some(receipt.timestamp));
                Some(entry)
            }
            (Write::Entry(entry), _) => Some(entry.clone()),
            _ => None,
        };
        Some(Self { operation, entries: writes.iter().enumerate().filter_map(stamped).collect() })
    }
}

fn log_of(result: &Result<Reply>) -> Option<&[Entry]> {
    match result {
        Ok(Reply::Entries(entries)) => Some(entries),
        // Right if nothing was acknowledged, which is judged like any other log.
        Err(error) if error.kind() == ErrorKind::NotFound => Some(&[]),
        _ => None,
    }
}

fn judge_read<'a>(
    read: &Operation,
    whole: &[Entry],
    commits: &[Commit<'a>],
    claims: &Claims,
) -> Result<(), Finding<'a>> {
    let finding = |about: &[&Commit<'a>], due: String| Finding {
        about: about.iter().map(|commit| commit.operation).collect(),
        mismatch: Mismatch::Expected(due),
    };
    let log = log_of(&read.result).ok_or_else(|| finding(&[], "ok".to_owned()))?;
    let sent: HashMap<_, _> =
        commits.iter().flat_map(|it| it.entries.iter().map(move |e| (&e.id, (it, e)))).collect();
    let mut positions = HashMap::new();
    for (position, entry) in log.iter().enumerate() {
        let id = &entry.id;
        let Some((commit, due)) = sent.get(id) else {
            return Err(finding(&[], format!("only entries that were sent, and {id:?} was not")));
        };
        let (expected, actual) = (entry_rows([*due]), entry_rows([entry]));
        if positions.insert(id, position).is_some() {
            return Err(finding(&[commit], format!("{id} once, and it is there twice")));
        } else if commit.operation.result.as_ref().is_err_and(|error| error.kind().is_refusal()) {
            return Err(finding(&[commit], format!("no {id}, since its commit was refused")));
        } else if !expected[0].admits(&actual[0], claims) {
            return Err(Finding {
                about: vec![commit.operation],
                mismatch: Mismatch::Rows { expected, actual },
            });
        }
    }
    for commit in commits {
        let found: Vec<_> = commit.entries.iter().map(|entry| positions.get(&entry.id)).collect();
        let Some(missing) = found.iter().position(Option::is_none) else { continue };
        let id = &commit.entries[missing].id;
        if commit.operation.result.is_ok() && commit.operation.precedes(read) {
            return Err(finding(
                &[commit],
                format!("{id}, which had been acknowledged, and it is missing"),
            ));
        }
        let rest =
            if claims.has(Capability::AtomicCommit) { &found[..] } else { &found[missing..] };
        if rest.iter().any(Option::is_some) {
            return Err(finding(
                &[commit],
                format!("all of the commit or none, and {id} is missing from it"),
            ));
        }
    }
    let final_positions: HashMap<_, _> =
        whole.iter().enumerate().map(|(at, entry)| (&entry.id, at)).collect();
    for (at, earlier) in log.iter().enumerate() {
        for later in &log[at + 1..] {
            let (first, second) = (sent[&earlier.id].0, sent[&later.id].0);
            let index = |entry: &Entry| first.entries.iter().position(|it| it.id == entry.id);
            let settled = final_positions.get(&earlier.id).zip(final_positions.get(&later.id));
            let why =
                if second.operation.result.is_ok() && second.operation.precedes(first.operation) {
                    "it was acknowledged before the other was sent"
                } else if index(later).is_some_and(|it| Some(it) < index(earlier)) {
                    "that is their order in the commit"
                } else if settled.is_some_and(|(earlier, later)| later < earlier) {
                    "that is their order in the end"
                } else if claims.has(Capability::Seq) && later.seq <= earlier.seq {
                    "its number is not higher"
                } else {
                    continue;
                };
            return Err(finding(
                &[first, second],
                format!("{} not to follow {}: {why}", later.id, earlier.id),
            ));
        }
    }
    Ok(())
}
