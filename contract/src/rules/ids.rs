//! Ids that a file name, a SQL pattern or a normaliser would change.

use std::collections::BTreeSet;

use super::Table;
use crate::Capability;
use crate::harness::{Context, Driver, Folder, Stop, Verdict};
use crate::spec::word;
use crate::text::shortened;

pub(super) const RULES: Table = &[
    ("ids.distinct", distinct),
    ("ids.independent", independent),
    ("ids.contained", contained),
    ("ids.forks", forks),
    ("ids.entries", entry_ids),
    ("ids.keys", keys),
];

/// Each group is ids that something takes for the same. None can lead out of a scratch folder.
const ALIKE: &[&[&str]] = &[
    &["a:b", "a_b", "a-b", "a b", "a.b", "ab"],
    &["a/b", "a\\b", "a//b", "a_b", "a", "b"],
    &["Ab", "ab", "AB"],
    &["a%", "a_", "a*", "a?", "a[b]", "ab"],
    &["a%2Fb", "a/b", "a%252Fb", "a%2fb"],
    &["a+b", "a b", "a%20b", "a#b", "a?b", "a"],
    &["a.", "a ", " a", "a\n", "a/", "./a", "a"],
    &["a.jsonl", "a.json", "a.tmp", "a.lock", ".a", "a"],
    &["a\u{0}b", "a\u{0}c", "a"],
    &["\u{e9}", "e\u{301}", "\u{c9}", "e"],
    &["stra\u{df}e", "strasse", "\u{ff41}", "a"],
    &["会话", "对话", "😀", "😁", "??", "__"],
    &["", ".", "_", "default"],
    &["a'b", "a''b", "a\"b", "a';--"],
    &["__proto__", "constructor", "null", "undefined"],
    &["index", "sessions", "lock", "tmp", "CON"],
    &["1", "1.0", "+1", "0x1"],
];

fn groups() -> impl Iterator<Item = Vec<String>> {
    let listed = ALIKE.iter().map(|group| group.iter().map(|id| (*id).to_owned()).collect());
    let long = [70, 130, 240, 300, 1_100]
        .map(|length| ["1", "2"].map(|end| "x".repeat(length) + end).to_vec());
    listed.chain(long)
}

/// Each id of every group, once.
pub(super) fn all_alike() -> impl Iterator<Item = String> {
    groups().flatten().collect::<BTreeSet<_>>().into_iter()
}

/// Starts a session that the store may refuse, and says whether it was accepted.
fn try_start(driver: &mut Driver, id: &str) -> Verdict<bool> {
    driver.known.touched.awkward_ids.insert(id.to_owned());
    let entry = format!("e{}", driver.known.touched.awkward_ids.len());
    Ok(driver.step(format!("create {} -> any", word(id)))?.is_ok()
        && driver.step(format!("commit {} {entry} -> any", word(id)))?.is_ok())
}

fn try_delete(driver: &mut Driver, id: &str) -> Verdict {
    if driver.can(Capability::Delete) {
        let tolerance = if driver.known.model.exists(id) { "" } else { "-> any" };
        driver.steps(format!("delete {} {tolerance}", word(id)))?;
    }
    Ok(())
}

fn distinct(cx: &Context) -> Verdict {
    let (mut tried, mut accepted) = (0, 0);
    for group in groups() {
        let mut driver = cx.fast_driver()?;
        driver.steps("create s1\ncommit s1 e0")?;
        for id in &group {
            tried += 1;
            accepted += usize::from(try_start(&mut driver, id)?);
            driver.audit()?;
        }
        driver.conclude()?;
        for id in &group {
            try_delete(&mut driver, id)?;
            driver.audit()?;
        }
    }
    if accepted == 0 {
        return Err(Stop::unexercised("every id was refused"));
    }
    cx.run.remark(format!("{accepted} of {tried} ids accepted"));
    Ok(())
}

fn independent(cx: &Context) -> Verdict {
    for group in groups() {
        let mut driver = cx.fast_driver()?;
        driver.steps("create s1\ncommit s1 e0")?;
        for id in &group {
            if !try_start(&mut driver, id)? && try_start(&mut cx.fast_driver()?, id)? {
                let id = shortened(&word(id), 60);
                return Err(driver.link.history.fail(
                    "id-refused-beside-another",
                    format!("In an empty place, the id {id} is accepted."),
                ));
            }
        }
    }
    Ok(())
}

fn contained(cx: &Context) -> Verdict {
    // The last is made absolute, inside the scratch folder.
    for escape in
        ["../x", "../../x", "..", "../..", "a/../../x", "..\\x", "%2e%2e%2fx", "....//x", "x"]
    {
        let mut driver = cx.fast_driver()?;
        let scratch = driver.link.scratch.clone();
        let id = if escape == "x" {
            scratch.root.join(escape).display().to_string()
        } else {
            escape.to_owned()
        };
        // A bystander, for a delete to hit.
        std::fs::write(scratch.place.dir.with_file_name("bystander"), "")?;
        driver.steps("create s1\ncommit s1 e0")?;
        driver.settle()?;
        let outside = || Folder::names(&scratch.root, &scratch.place.dir);
        let before = outside()?;
        let unchanged = |driver: &mut Driver| {
            driver.settle()?;
            let after: BTreeSet<_> = outside()?;
            let Some(name) = before.symmetric_difference(&after).next() else { return Ok(()) };
            let verb = if after.contains(name) { "made" } else { "removed" };
            let place = scratch.place.dir.strip_prefix(&scratch.root).unwrap_or(&scratch.place.dir);
            let (name, place) = (name.display(), place.display());
            Err(driver.link.history.fail(
                "writes-outside-its-folder",
                format!("The store {verb} {name}, which is outside its folder {place}."),
            ))
        };
        try_start(&mut driver, &id)?;
        unchanged(&mut driver)?;
        try_delete(&mut driver, &id)?;
        unchanged(&mut driver)?;
        for (capability, step) in
            [(Capability::Fork, "fork s1 ID"), (Capability::Transfer, "import ID e1")]
        {
            if cx.can(capability) {
                driver.steps(format!("{} -> any", step.replace("ID", &word(&id))))?;
                unchanged(&mut driver)?;
            }
        }
        driver.conclude()?;
    }
    Ok(())
}

fn forks(cx: &Context) -> Verdict {
    let mut driver = cx.fast_driver()?;
    driver.steps("create s1\ncommit s1 e1")?;
    for (number, id) in
        ["a:b", "c/d", "Ef", "g%h", "i j", "k'l", "\u{e9}", "m\n", ""].into_iter().enumerate()
    {
        driver.known.touched.awkward_ids.insert(id.to_owned());
        if driver.step(format!("fork s1 {} -> any", word(id)))?.is_ok() {
            driver.steps(format!("fork {} f{number} -> any", word(id)))?;
        }
        driver.audit()?;
    }
    driver.conclude()
}

fn entry_ids(cx: &Context) -> Verdict {
    for group in groups() {
        let mut driver = cx.fast_driver()?;
        driver.steps("create s1\ncommit s1 e0")?;
        for (number, id) in group.iter().map(|id| word(id)).enumerate() {
            // The second entry has the awkward id as its parent.
            driver.steps(format!("commit s1 {id} -> any"))?;
            driver.audit()?;
            driver.steps(format!("commit s1 typed-{number}(type={id}) -> any"))?;
            driver.audit()?;
        }
        driver.conclude()?;
    }
    Ok(())
}

fn keys(cx: &Context) -> Verdict {
    let joined = [":", "/", ".", "|", "\u{0}"]
        .map(|by| [(format!("a{by}b"), "c".into()), ("a".into(), format!("b{by}c"))]);
    let under_one_namespace =
        groups().map(|group| group.into_iter().map(|key| ("ui".to_owned(), key)).collect());
    let mut any_kept = false;
    for addresses in [joined.concat()].into_iter().chain(under_one_namespace) {
        let mut driver = cx.fast_driver()?;
        driver.steps("create s1\ncommit s1 e0")?;
        let mut kept = Vec::new();
        for (number, (namespace, key)) in addresses.iter().enumerate() {
            let address = format!("{} {}", word(namespace), word(key));
            if driver.step(format!("commit s1 set({address} {number}) -> any"))?.is_ok() {
                kept.push(format!("value s1 {address}"));
            }
        }
        any_kept |= !kept.is_empty();
        // One by one, since a scan would fail a store for its order, which is another rule's matter.
        driver.steps(kept.join("\n"))?;
        if cx.is_durable() {
            driver.reconnect()?;
            driver.steps(kept.join("\n"))?;
        }
    }
    if any_kept { Ok(()) } else { Err(Stop::unexercised("every value was refused")) }
}
