//! A failure's text alone says what went wrong.

use crate::rig::{run_rule, store};

/// The lines must come in this order, with nothing between. Spacing does not count.
#[track_caller]
fn assert_shows(defect: &str, rule: &str, lines: &str) {
    let squeezed = |text: &str| {
        let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
        lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    };
    let printed = run_rule(store(defect), rule, 1).to_string();
    assert!(printed.starts_with(&format!("FAIL  {defect}::{rule}")), "{printed}");
    assert!(squeezed(&printed).contains(&squeezed(lines)), "{printed}");
}

#[test]
fn create_reopens() {
    let lines = "3 commit s1 e1 ok
        4 create s1 ok
        5 create s1 ok
        6 entries s1 differs
        - e1
        Usual cause: `create` refuses an id that exists, or starts it afresh.";
    assert_shows("broken/create-wipes", "lifecycle.create-reopens", lines);
}

#[test]
fn open_missing() {
    let lines = "1 open s1 ok
        Expected not_found.
        Usual cause: `open` shares its code with `create`";
    assert_shows("broken/open-creates", "lifecycle.open-missing", lines);
}

#[test]
fn fork_lineage() {
    let lines = "5 commit s2 e4 ok
        6 fork s2 s3 differs
        - s3<s2
        + s3<s1
        `b<a` is the session b, whose `forkedFrom` is a.";
    assert_shows("broken/fork-names-grandparent", "fork.lineage", lines);
}

#[test]
fn tail_torn() {
    let lines = "1 create s1 ok
        2 commit s1 e1 ok
        3 commit s1 e2 e3 ok
        -- log cut 1 byte into step 3, reconnected --
        4 commit s1 next ok
        -- reconnected --
        5 entries s1 differs
        e1
        - next
        Usual cause: the torn bytes were not removed before the next append.";
    assert_shows("broken/appends-to-torn-line", "tail.torn", lines);
}

#[test]
fn a_commit_that_fails_for_an_earlier_loss_shows_the_loss() {
    let lines = "4 commit s1 e3 invalid
        5 entries s1 differs
        e1
        - e2
        Step 4 was the first to go wrong, and the log explains it.";
    assert_shows("broken/failed-write-reported-saved", "payload.nul", lines);
}
