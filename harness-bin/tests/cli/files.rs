use crate::rig::Rig;

const SPEC: &str = "## `my.rule`\n\nIt keeps two.\n\n```steps\ncreate s1\ncommit s1 e1 e2\nentries s1 -> e1 e2\n```\n";
const CORPUS: &str = "{\"a\":1}\n{\"text\":\"two\"}\n[3]\n";

/// As an editor on Windows might save it.
fn resaved(text: &str) -> String {
    format!("\u{feff}\r\n{}", text.trim_end().replace('\n', "\r\n\r\n"))
}

#[test]
fn a_changed_expectation_fails_at_its_line() {
    let rig = Rig::new();
    let run =
        |spec: &str| rig.write("my.md", spec).run("run memory --spec my.md --filter my. --seed 7");
    run(SPEC).expect(0, &["1 passed"]);
    run(&resaved(SPEC)).expect(0, &["1 passed"]);
    run(&SPEC.replace("-> e1 e2", "-> e1 e3")).expect(
        1,
        &[
            "FAIL  memory::my.rule   safety   my.md:8\nIt keeps two.",
            "- e3\n      + e2",
            "Rerun: sessionproof run --filter my.rule --seed 7 --spec my.md memory",
        ],
    );
}

#[test]
fn a_corpus_reads_the_same_however_it_was_saved() {
    let rig = Rig::new();
    for corpus in [CORPUS.to_owned(), resaved(CORPUS)] {
        rig.write("c.jsonl", corpus)
            .run("run --filter corpus. --corpus c.jsonl --json r.json")
            .expect(0, &[]);
        assert_eq!(rig.read("r.json").matches("3 lines kept, 0 refused").count(), 3);
    }
}

#[test]
fn a_malformed_file_is_reported_with_its_line() {
    let spec = SPEC.replace("commit", "comit");
    for (option, contents, message) in [
        ("spec", spec.as_bytes(), "f:7: `comit` is not an operation"),
        ("spec", b"# Notes\n", "f:1: there is no rule"),
        ("spec", b"a\nb\xff\n", "f:2: the text is not UTF-8"),
        ("corpus", b"{}\n\n{\"a\":}\n", "f:3: not JSON"),
        ("corpus", b"{}\n\"\xff\"\n", "f:2: the text is not UTF-8"),
        ("corpus", b"\n", "f:1: the corpus has no lines"),
        (
            "known-failures",
            b"# why\nlog.order log.types\n",
            "f:2: `log.order log.types` is not one rule id",
        ),
    ] {
        Rig::new()
            .write("f", contents)
            .run(&format!("run memory --{option} f"))
            .expect(2, &[message]);
    }
}

#[test]
fn a_missing_or_endless_file_is_refused() {
    for option in ["spec", "corpus", "known-failures"] {
        Rig::new().run(&format!("run memory --{option} absent")).expect(2, &["cannot read absent"]);
        Rig::new().run(&format!("run memory --{option} /dev/zero")).expect(2, &["/dev/zero is"]);
    }
}

#[test]
fn known_failures_are_strict() {
    let rig = Rig::new();
    rig.write("my.md", SPEC.replace("-> e1 e2", "-> e1"));
    let words = "run memory --spec my.md --rule my.rule --rule log.order --json r.json";
    let run =
        |known: &str| rig.write("known", known).run(&format!("{words} --known-failures known"));
    for known in
        ["my.* # why\ntail.torn\n", "# why\rmemory::my.rule\r", &resaved("# why\nmy.rule\n")]
    {
        run(known).expect(0, &["but for the known failures"]);
        assert_eq!(rig.outcomes("r.json"), ["log.order pass", "my.rule known-failure"]);
    }
    run("jsonl::my.rule").expect(1, &["FAIL  memory::my.rule"]);
    run("my.rule\nmemroy::log.types")
        .expect(1, &["known:2: `memroy::log.types` matches no backend"]);
    run("my.rule\nlog.order").expect(1, &["UNEXPECTED PASS  memory::log.order", "known:2"]);
    run("my.rule\nlog.ordre").expect(1, &["known:2: `log.ordre` matches no rule"]);

    rig.run(&format!("{words} --write-known-failures first")).expect(1, &[]);
    run(&rig.read("first")).expect(0, &[]);
    rig.run(&format!("{words} --write-known-failures first")).expect(2, &["exists"]);
}

#[test]
fn a_report_never_replaces_an_input() {
    let rig = Rig::new();
    rig.write("c.jsonl", CORPUS)
        .run("run --corpus c.jsonl --json ./c.jsonl")
        .expect(2, &["this run reads it"]);
    assert_eq!(rig.read("c.jsonl"), CORPUS);
    rig.write("adapter.py", "# mine");
    for command in ["run", "host", "bench"] {
        for adapter in ["python3 ./adapter.py", "sh -c 'exec python3 adapter.py; :'"] {
            rig.run(&format!("{command} --json adapter.py -- {adapter}"))
                .expect(2, &["this run reads it"]);
            assert_eq!(rig.read("adapter.py"), "# mine");
        }
    }
}

#[test]
fn report_paths_are_tried_before_the_run() {
    let rig = Rig::new();
    std::fs::hard_link(rig.write("a", "").path("a"), rig.path("b")).unwrap();
    for (options, reason) in [
        ("--json r --html r", "2 reports are to go there"),
        ("--json r --html ./r", "2 reports are to go there"),
        ("--json a --html b", "2 reports are to go there"),
        ("--json absent/r.json", "cannot write"),
        ("--json .", "cannot write"),
        (&format!("--json {}", "x".repeat(300)), "cannot write"),
    ] {
        let ran = rig.run(&format!("run memory --rule log.order {options}"));
        assert!(!ran.expect(2, &[reason]).text.contains("passed"));
    }
    assert!(!rig.path("r").exists());
}

#[test]
fn a_run_that_does_not_happen_leaves_no_earlier_report() {
    let rig = Rig::new();
    let files = ["r.json", "r.xml", "r.md", "r.html"];
    let words = "run --json r.json --junit=r.xml --markdown r.md --html r.html";
    for mistake in
        ["absent", "--filter absent", "-- ./absent", "--sede 1", "--write-known-failures a/b"]
    {
        rig.run(&format!("{words} --rule log.order memory")).expect(0, &[]);
        assert!(files.iter().all(|file| rig.path(file).exists()));
        rig.run(&format!("{words} {mistake}")).expect(2, &[]);
        assert!(!files.iter().any(|file| rig.path(file).exists()), "{mistake}");
    }
    rig.write("notes", "mine").run("run --json notes --sede 1").expect(2, &[]);
    assert_eq!(rig.read("notes"), "mine");
}
