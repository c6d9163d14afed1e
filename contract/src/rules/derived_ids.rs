//! Ids that are another id with an affix, as a store might name that session's second record.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Table;
use super::every_kind::side_writes;
use super::on_disk::contents;
use crate::Capability;
use crate::harness::{Context, Driver, Stop, Verdict};
use crate::layer::{Call, Reply};
use crate::notation::word;

pub(super) const RULES: Table = &[("ids.derived", derived)];

/// Ordinary, and unlike anything else in a store.
const BASE: &str = "chat7q";
/// For a store whose names cannot be seen: on a server, or encoded. `*` is the other id.
const COMMON: &str = "
    *:messages *:meta *:metadata *:state *:entries *:events *:items *:index *:counter *:seq *:lock
    *:values *:e1 *:1 *_messages *_meta *_metadata *_state *_index *_1 *-meta *-state *-1 *-wal
    *-journal *.meta *.state *.index *.idx *.lock *.tmp *.bak *.new *.1 *.json *.jsonl */messages
    */meta */e1 *#meta *|meta *~ session:* sessions:* messages:* meta:* lock:* session_* session-*
    sessions/* meta_* tmp-* .* _*";
const MOST_AFFIX_BYTES: usize = 32;
const MOST_SEEN: usize = 48;

fn derived(cx: &Context) -> Verdict {
    let common: Vec<_> = COMMON.split_whitespace().map(|it| it.replace('*', BASE)).collect();
    let mut seen: Vec<_> = seen(cx)?.into_iter().filter(|id| !common.contains(id)).collect();
    seen.sort_by_key(String::len);
    seen.truncate(MOST_SEEN);
    let (from_store, ids) = (seen.len(), [seen, common].concat());
    let mut accepted = 0;
    for base_first in [true, false] {
        let together = beside_base(cx, &ids, base_first);
        accepted += together.map_err(|stop| shortest(cx, &ids, base_first, stop))?;
    }
    if accepted == 0 {
        return Err(Stop::unexercised("every id was refused"));
    }
    cx.run.remark(format!("{} ids, {from_store} of them from the store's own names", ids.len()));
    Ok(())
}

/// The failure of one id alone, if there is one.
fn shortest(cx: &Context, ids: &[String], base_first: bool, stop: Stop) -> Stop {
    if !matches!(stop, Stop::Fail(_)) || stop.breakdown().is_some() {
        return stop;
    }
    let mut alone = ids.chunks(1).filter_map(|id| beside_base(cx, id, base_first).err());
    alone.find(|it| matches!(it, Stop::Fail(_))).unwrap_or(stop)
}

/// Makes the session if need be, and commits to it. Any of it may be refused.
fn write(driver: &mut Driver, id: &str, round: usize) -> Verdict<bool> {
    driver.known.touched.awkward_ids.insert(id.to_owned());
    let is_there = driver.known.model.exists(id)
        || driver.step(format!("create {} -> any", word(id)))?.is_ok();
    let entry = format!("e{round}");
    let beside =
        if id == BASE { side_writes(driver.link.cx, &entry, round) } else { String::new() };
    let commit = format!("commit {} {entry}(parent=null) {beside} -> any", word(id));
    Ok(is_there && driver.step(commit)?.is_ok())
}

fn delete(driver: &mut Driver, id: &str) -> Verdict {
    if driver.known.model.exists(id) {
        driver.steps(format!("delete {}", word(id)))
    } else {
        Ok(())
    }
}

/// Writes and deletes the sessions around the base, and gives the number that were accepted.
fn beside_base(cx: &Context, ids: &[String], base_first: bool) -> Verdict<usize> {
    let mut driver = cx.fast_driver()?;
    driver.steps("create s1\ncommit s1 e0")?;
    if base_first {
        write(&mut driver, BASE, 1)?;
    }
    let mut accepted = 0;
    for id in ids {
        accepted += usize::from(write(&mut driver, id, 2)?);
    }
    driver.audit()?;
    write(&mut driver, BASE, 3)?;
    driver.conclude()?;
    if cx.can(Capability::Delete) {
        match base_first {
            true => delete(&mut driver, BASE)?,
            false => ids.iter().try_for_each(|id| delete(&mut driver, id))?,
        }
        driver.conclude()?;
    }
    Ok(accepted)
}

/// The ids to be had from the names that the store gives to the base, in its listing and its files.
fn seen(cx: &Context) -> Verdict<BTreeSet<String>> {
    let mut driver = cx.fast_driver()?;
    driver.steps(format!("create {BASE}\ncommit {BASE} e1 {}", side_writes(cx, "e1", 1)))?;
    driver.steps(format!("commit {BASE} e2"))?;
    driver.settle()?;
    let mut ids = BTreeSet::new();
    if cx.can(Capability::Listing)
        && let Ok(Reply::Sessions(listed)) = driver.link.call("list", &Call::List {})?
    {
        ids.extend(listed.iter().flat_map(|it| ids_in(it.id.as_bytes())));
    }
    // Some files are there only while it is connected, and others are written as it closes.
    ids.extend(ids_under(&driver.link.scratch.place.dir));
    driver.disconnect()?;
    ids.extend(ids_under(&driver.link.scratch.place.dir));
    Ok(ids)
}

fn ids_under(dir: &Path) -> Vec<String> {
    let of_file = |(path, bytes): (PathBuf, Vec<u8>)| {
        [ids_in(path.as_os_str().as_encoded_bytes()), ids_in(&bytes)].concat()
    };
    contents(dir).into_iter().flat_map(of_file).collect()
}

/// The base with each run of whole words that stands before it in the text, or after it.
fn ids_in(text: &[u8]) -> Vec<String> {
    let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.:/#|@~".contains(byte);
    let is_edge = |at: usize| {
        at == 0
            || ![at - 1, at].iter().all(|at| text.get(*at).is_some_and(u8::is_ascii_alphanumeric))
    };
    let mut ids = Vec::new();
    for start in text.find_iter(BASE) {
        let end = start + BASE.len();
        let before = text[..start].iter().rev().take(MOST_AFFIX_BYTES).take_while(is_name).count();
        let after = text[end..].iter().take(MOST_AFFIX_BYTES).take_while(is_name).count();
        let prefixed = (start - before..start).filter(|at| is_edge(*at)).map(|at| &text[at..end]);
        let suffixed = (end + 1..=end + after).filter(|at| is_edge(*at)).map(|at| &text[start..at]);
        ids.extend(prefixed.chain(suffixed).map(|id| id.to_str_lossy().into_owned()));
    }
    // A store that joins an id to its path must still write inside its folder.
    ids.retain(|id| !id.starts_with('/') && !id.contains(".."));
    ids
}

#[cfg(test)]
mod tests {
    #[test]
    fn affixes_end_at_whole_words_and_never_leave_the_folder() {
        let due = ["all/chat7q", "chat7q.", "chat7q.meta", "chat7q.meta.", "chat7q.meta.json"];
        assert_eq!(super::ids_in(b"\"/all/chat7q.meta.json\""), due);
        assert_eq!(super::ids_in(b"../chat7q"), ["./chat7q"]);
    }
}
