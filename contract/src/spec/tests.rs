use proptest::prelude::*;

use super::*;

const PAGE: &str = "# Mine\n\n## `my.rule`\n\nLevel: convention. Needs: power.\n\nIt forks.\n\n\
                    ```steps\ncreate s1 # why\n\nfork s1 s2 -> s2<s1\n```\n\nUsual cause: none.\n";

fn user_rules(text: &str) -> Result<Vec<Rule>, String> {
    let mut rules = Vec::new();
    extend(&mut rules, "mine.md", text).map(|()| rules)
}

#[test]
fn a_rule_needs_what_it_declares_and_what_its_steps_call() {
    let rule = &user_rules(PAGE).unwrap()[0];
    assert_eq!((rule.id.as_str(), rule.level, rule.line), ("my.rule", Level::Convention, 3));
    assert_eq!(rule.needs, ["power", "fork"]);
    assert_eq!((rule.summary.as_str(), rule.cause.as_deref()), ("It forks.", Some("none.")));
    assert_eq!(rule.blocks[0].iter().map(|(line, _)| *line).collect::<Vec<_>>(), [10, 12]);
}

#[test]
fn crlf_and_a_bom_change_nothing() {
    let saved = format!("\u{feff}{}", PAGE.trim_end().replace('\n', "\r\n"));
    assert_eq!(format!("{:?}", user_rules(&saved)), format!("{:?}", user_rules(PAGE)));
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    for (good, bad, expected) in [
        ("create s1", "craete s1", "mine.md:10: `craete` is not an operation"),
        ("create s1", "create", "mine.md:10: the session is missing"),
        ("create s1", "create s1 s2", "mine.md:10: `s2` does not belong here"),
        ("create s1", "commit s1 e1(payload={a})", "mine.md:10: `{a}` is not JSON"),
        ("create s1", "commit s1 e1(type=\"a)", "mine.md:10: a string is not closed"),
        ("create s1", "scan s1 limit=0", "mine.md:10: `0` is not a number that fits"),
        ("s2<s1", "", "mine.md:12: an expected result is missing"),
        ("power", "powr", "mine.md:5: \"powr\" is not a claim"),
        ("convention", "high", "mine.md:5: \"high\" is not a level"),
        ("`my.rule`", "My rule", "mine.md:9: these steps belong to no rule"),
        ("```steps", "```", "mine.md:3: the rule `my.rule` has no fenced"),
    ] {
        let message = user_rules(&PAGE.replace(good, bad)).unwrap_err();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn built_in_rules_are_complete_and_distinct() {
    for (at, rule) in rules().iter().enumerate() {
        assert!(rule.text.starts_with("Level: ") && !rule.summary.is_empty(), "{}", rule.id);
        assert!(rule.cause.is_some(), "{} names no usual cause", rule.id);
        assert!(rules()[..at].iter().all(|other| other.id != rule.id), "{}", rule.id);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_id_survives_being_written_in_a_step(id in any::<String>()) {
        let step = Step::parse(&format!("commit {0} {0}(parent={0})", word(&id)));
        let Ok(Action::Call(crate::layer::Call::Commit { session, writes, .. })) = step.unwrap().unwrap().outline() else {
            panic!("not a commit");
        };
        let [crate::Write::Entry(entry)] = &writes[..] else { panic!("not one entry") };
        prop_assert_eq!((&session, &entry.id, entry.parent.as_ref()), (&id, &id, Some(&id)));
    }
}
