//! One owner's attempts on another's sessions.

use super::Table;
use super::every_kind::side_writes;
use crate::harness::{Context, Driver, Verdict};
use crate::layer::table::OPERATIONS;
use crate::spec::word;
use crate::{Capability, Place};

pub(super) const RULES: Table =
    &[("owners.every-operation", every_operation), ("owners.names", names)];

/// A step for each operation that takes more than a session. They name what `s1` holds.
const ATTEMPTS: &[&str] = &[
    "list",
    "list limit=1",
    "entries s1 last=2",
    "value s1 ui k",
    "values s1 ui",
    "elements s1 queue a",
    "usage s1",
    "projection s1 latest",
    "entry s1 e1",
    "scan s1",
    "branch s1 e2",
    "fork s1 copy1",
    "fork s1 copy2 at=e2",
    "fork own s1",
    "commit s1 x1(parent=null)",
    "annotate s1 set(title 2)",
    "update s1 e1",
    "rewind s1 e2",
    "compact s1 e1 x2",
    "import s1 x3",
];

fn attempts() -> Vec<String> {
    let plain = OPERATIONS.iter().filter(|it| it.arguments == ["session"]);
    plain.map(|it| format!("{} s1", it.wire)).chain(ATTEMPTS.iter().map(|&it| it.into())).collect()
}

fn is_claimed(driver: &mut Driver, step: &str) -> Verdict<bool> {
    Ok(driver.plan(step)?.needs().into_iter().all(|need| driver.can(need)))
}

/// Each attempt gets a place of its own, so that none finds the id taken by an earlier one.
fn every_operation(cx: &Context) -> Verdict {
    for attempt in attempts() {
        let mut driver = cx.fast_driver()?;
        if !is_claimed(&mut driver, &attempt)? {
            continue;
        }
        driver.steps(format!(
            "owner ann\ncreate s1\ncommit s1 e1 e2 e3 {}",
            side_writes(cx, "e1", 1)
        ))?;
        if cx.can(Capability::Metadata) {
            driver.steps("annotate s1 set(title 1)")?;
        }
        driver.steps(format!("owner bob\ncreate own\ncommit own e1\n{attempt} -> any"))?;
        driver.audit()?;
        // With new entry ids, since a store may take a repeated one for a retry.
        let again = attempt.replace(" x", " z");
        driver.steps(format!("create s1\ncommit s1 y1 y2\n{again} -> any"))?;
        driver.conclude()?;
    }
    Ok(())
}

fn names(cx: &Context) -> Verdict {
    let alike =
        ["ann", "Ann", "an", "a_n", "a%", "ann.", "änn"].map(|it| (it.to_owned(), "s1".to_owned()));
    try_names(cx, &alike)?;
    ["", "-", "_", ".", ":", "/", "|"].iter().try_for_each(|between| {
        try_names(cx, &[("a".into(), format!("b{between}c")), (format!("a{between}b"), "c".into())])
    })
}

/// Each owner writes to a session, unless the store refuses the name or the id.
fn try_names(cx: &Context, pairs: &[(String, String)]) -> Verdict {
    let mut driver = cx.fast_driver()?;
    for (owner, session) in pairs {
        if !admits(&mut driver, owner)? {
            continue;
        }
        driver.known.touched.awkward_ids.insert(session.clone());
        driver.connect_as(owner)?;
        driver.steps(format!("create {0} -> any\ncommit {0} e1 -> any", word(session)))?;
        driver.connect_as(Place::DEFAULT_OWNER)?;
    }
    driver.conclude()
}

/// Whether the store lets this owner connect. The driver is the default owner's, before and after.
fn admits(driver: &mut Driver, owner: &str) -> Verdict<bool> {
    driver.disconnect()?;
    owner.clone_into(&mut driver.link.owner);
    let admitted = match driver.link.try_connect() {
        Err(error) if error.breakdown().is_some() => {
            return Err(driver.link.cannot_connect(&error));
        }
        Err(_) => false,
        Ok(()) => driver.disconnect().map(|()| true)?,
    };
    Place::DEFAULT_OWNER.clone_into(&mut driver.link.owner);
    driver.link.connect().map(|()| admitted)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::{Action, Step};

    #[test]
    fn every_operation_is_attempted() {
        let method = |line: &String| match Step::parse(line).unwrap().unwrap().outline() {
            Ok(Action::Call(call)) => call.operation().method,
            _ => panic!("`{line}` is no call"),
        };
        let attempted: Vec<_> = attempts().iter().map(method).collect();
        // A conditional commit is a commit, and the other two name no session.
        let exempt = ["commit_if", "flush", "disconnect"];
        for operation in OPERATIONS.iter().filter(|it| !exempt.contains(&it.method)) {
            assert!(attempted.contains(&operation.method), "{}", operation.method);
        }
    }
}
