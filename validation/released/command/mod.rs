//! The command line, the rule ids, the JSON files and the scaffolds of each release.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::rig::{BIN, Rig};

const FAILING_SPEC: &str =
    "## `my.rule`\n\nIt is wrong.\n\n```steps\ncreate s1\ncommit s1 e1\nentries s1 -> e2\n```\n";

/// Keeps Python from writing into the frozen folder.
const NO_CACHE: &str = "PYTHONDONTWRITEBYTECODE";

const RELEASES: [&str; 2] = ["05f3da5", "b6c97d3"];

struct Scaffold {
    lang: &'static str,
    program: &'static str,
    own_files: [&'static str; 2],
    /// Arguments that print the names that the kit exports, one to a line.
    exports: [&'static str; 2],
}

const SCAFFOLDS: [Scaffold; 2] = [
    Scaffold {
        lang: "node",
        program: "node",
        own_files: ["adapter.mjs", "store.mjs"],
        exports: [
            "--eval",
            "['index', 'host', 'testing'].forEach((file) => import(`./sessionproof/${file}.mjs`)
                .then((kit) => Object.keys(kit).forEach((name) => console.error(file, name))))",
        ],
    },
    Scaffold {
        lang: "python",
        program: "python3",
        own_files: ["adapter.py", "store.py"],
        exports: [
            "-c",
            "import sys, sessionproof, sessionproof.host
for kit in sessionproof, sessionproof.host:
    for name in kit.__all__: print(kit.__name__, name, file=sys.stderr)",
        ],
    },
];

pub fn trials() -> Vec<Trial> {
    let trial = |name: String, test: Box<dyn FnOnce() + Send>| {
        Trial::test(name, || {
            test();
            Ok(())
        })
    };
    let untraceable = sessionproof_faults::available().is_err();
    let mut trials = Vec::new();
    for release in RELEASES {
        trials.extend([
            trial(format!("{release}::command_lines"), Box::new(|| command_lines(release))),
            trial(format!("{release}::rule_ids"), Box::new(|| rule_ids(release))),
            trial(format!("{release}::json_fields"), Box::new(|| json_fields(release)))
                .with_ignored_flag(untraceable),
        ]);
        for scaffold in &SCAFFOLDS {
            let missing = Command::new(scaffold.program).arg("--version").output().is_err();
            let name = format!("{release}::{}_scaffold", scaffold.lang);
            trials
                .push(trial(name, Box::new(|| scaffold.check(release))).with_ignored_flag(missing));
        }
    }
    trials
}

fn frozen(folder: &str, release: &str, name: &str) -> PathBuf {
    let all = Path::new(env!("CARGO_MANIFEST_DIR")).join("../validation/released");
    all.join(folder).join(release).join(name)
}

fn list(release: &str, name: &str) -> String {
    fs::read_to_string(frozen("command", release, name)).unwrap()
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.starts_with('#'))
}

#[track_caller]
fn assert_all_kept(released: &str, today: &BTreeSet<String>) {
    let gone: Vec<_> = lines(released).filter(|line| !today.contains(*line)).collect();
    assert!(lines(released).count() > 0 && gone.is_empty(), "these are gone: {gone:#?}");
}

fn command_lines(release: &str) {
    let rig = Rig::new();
    rig.write("my.md", FAILING_SPEC).write("corpus.jsonl", "{\"a\":1}\n");
    for line in lines(&list(release, "lines.txt")) {
        let (status, words) = line.split_once(' ').unwrap();
        let ran = rig.run(&words.replace("SELF", &format!("'{BIN}'")));
        assert_eq!(ran.status.to_string(), status, "{words}\n{}", ran.text);
    }
}

fn rule_ids(release: &str) {
    let today = sessionproof::rules().iter().map(|rule| format!("{} {}", rule.id, rule.level));
    assert_all_kept(&list(release, "rules.txt"), &today.collect());
}

/// Adds the path and the type of each value within.
fn add_fields(path: &str, value: &Value, fields: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Object(all) => {
            return all
                .iter()
                .for_each(|(key, it)| add_fields(&format!("{path}.{key}"), it, fields));
        }
        Value::Array(all) => {
            all.iter().for_each(|it| add_fields(&format!("{path}[]"), it, fields));
            "array"
        }
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    fields.insert(format!("{path} {kind}"));
}

fn json_fields(release: &str) {
    let (rig, mut fields) = (Rig::new(), BTreeSet::new());
    let mut add =
        |name, text: &str| add_fields(name, &serde_json::from_str(text).unwrap(), &mut fields);
    let rules = "--rule power.commit --rule restart.reconnect --rule tail.torn --require alarms";
    rig.run(&format!("run {rules} --seed 1 --json r.json memory broken/commit-not-synced"));
    add("report", &rig.read("r.json"));
    rig.run("run broken/sorted-by-id --rule log.order --json r.json");
    add("report", &rig.read("r.json"));
    rig.run("host jsonl --rule host.reply-durable --json r.json");
    add("report", &rig.read("r.json"));
    rig.run(
        "run memory --filter lifecycle. --skip delete --level safety --shard 1/2 --json r.json",
    );
    add("report", &rig.read("r.json"));
    rig.run("bench memory -n 10 --json b.json");
    add("bench", &rig.read("b.json"));
    add("rules", &rig.run("rules --json").text);
    assert_all_kept(&list(release, "fields.txt"), &fields);
}

impl Scaffold {
    fn check(&self, release: &str) {
        let (released, rig) = (frozen("scaffolds", release, self.lang), Rig::new());
        rig.run(&format!("init --lang {} today", self.lang)).expect(0, &[]);
        for file in self.own_files {
            fs::copy(released.join(file), rig.path("today").join(file)).unwrap();
        }
        for folder in [&released, &rig.path("today")] {
            let rules = "--filter log.order --filter delete. --filter restart. --rule power.commit";
            let mut run =
                rig.command(&format!("run {rules} --require restart -- {}", self.program));
            let ran = run.arg(folder.join(self.own_files[0])).env(NO_CACHE, "1").output().unwrap();
            assert!(ran.status.success(), "{folder:?}: {ran:?}");
        }
        let today = self.exported(rig.path("today")).lines().map(String::from).collect();
        assert_all_kept(&self.exported(released), &today);
    }

    /// The kits keep stdout for the protocol.
    fn exported(&self, folder: PathBuf) -> String {
        let mut command = Command::new(self.program);
        let ran =
            command.args(self.exports).current_dir(folder).env(NO_CACHE, "1").output().unwrap();
        assert!(ran.status.success(), "{ran:?}");
        String::from_utf8(ran.stderr).unwrap()
    }
}
