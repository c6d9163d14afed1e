use crate::rig::Rig;

const FORMATS: &str = "--junit r.xml --markdown r.md --html r.html";

const RULES: &str = "\
## `mine.known`\n\nLevel: safety.\n\nIt is wrong.\n\n```steps\ncreate s1\nentries s1 -> e1\n```\n
## `mine.wrong`\n\nLevel: convention.\n\nSo is this.\n\n```steps\ncreate s1\nentries s1 -> e2\n```\n";

/// Each case's name, and the name of its element of status.
fn cases(rig: &Rig) -> Vec<String> {
    let xml = rig.read("r.xml");
    let xml = roxmltree::Document::parse(&xml).unwrap();
    let cases = xml.descendants().filter(|node| node.has_tag_name("testcase"));
    let line = |case: roxmltree::Node| {
        let status = case.first_element_child().map_or("pass", |it| it.tag_name().name());
        format!("{} {status}", case.attribute("name").unwrap())
    };
    let mut lines: Vec<_> = cases.map(line).collect();
    lines.sort();
    lines
}

#[test]
fn every_outcome_reaches_every_format() {
    let rig = Rig::new();
    rig.write("my.md", RULES).write("known", "mine.known\nlog.types\n");
    let rules = "--filter mine. --rule log.order --rule log.types --rule tail.torn";
    rig.run(&format!("run memory --spec my.md --known-failures known {rules} {FORMATS}"))
        .expect(1, &[]);
    let due = [
        "log.order pass",
        "log.types failure",
        "mine.known skipped",
        "mine.wrong failure",
        "tail.torn skipped",
    ];
    assert_eq!(cases(&rig), due);

    let markdown = rig.read("r.md");
    let order = [
        "Does not conform",
        "types passed unexpectedly",
        "wrong failed",
        "- e2",
        "known failed as known",
        "1 rule skipped",
    ];
    assert!(order.map(|phrase| markdown.find(phrase).expect(phrase)).is_sorted(), "{markdown}");
    let page = rig.read("r.html");
    for phrase in [
        "Does not conform",
        "1 safety rule failed",
        "- e2",
        "lists it as a known failure",
        "skipped: needs",
    ] {
        assert!(page.contains(phrase), "{phrase}");
    }
    for file in ["r.xml", "r.md", "r.html"] {
        let text = rig.read(file).replace('\\', "");
        assert!(text.contains("unclaimed") && text.contains("*mine.*, log.order"), "{file}");
    }
}

#[test]
fn a_problem_outside_the_rules_fails_every_format() {
    let rig = Rig::new();
    rig.run(&format!("run memory --rule log.order --require power {FORMATS}")).expect(1, &[]);
    assert_eq!(cases(&rig), ["log.order pass", "problem-1 failure"]);
    for file in ["r.xml", "r.md", "r.html"] {
        assert!(rig.read(file).contains("is required, and it is not declared"), "{file}");
    }
}

#[test]
fn a_run_of_skips_alone_fails_junit() {
    let rig = Rig::new();
    rig.run(&format!("run memory --rule tail.torn {FORMATS}")).expect(2, &[]);
    assert_eq!(cases(&rig), ["problem-1 failure", "tail.torn skipped"]);
    assert!(rig.read("r.md").contains("No rule ran") && rig.read("r.html").contains("No rule ran"));
}
