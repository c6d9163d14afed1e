use serde_json::Value;

use crate::rig::Rig;

const RESTARTS: &str = "--seed 1 --filter restart. --filter log.order";

fn json(rig: &Rig, file: &str) -> Value {
    serde_json::from_str(&rig.read(file)).unwrap()
}

fn shards(options: &str) -> Rig {
    let rig = Rig::new();
    for shard in 1..=3 {
        rig.run(&format!("run {options} --shard {shard}/3 --json {shard}.json"));
    }
    rig
}

#[test]
fn a_skipped_rule_is_left_out_and_leaves_its_claim_unmeasured() {
    let rig = Rig::new();
    let words = "run jsonl --filter restart. --skip new-process --require restart --json r.json";
    rig.run(words).expect(1, &["restart.new-process was left out", "without *new-process*"]);
    assert_eq!(rig.outcomes("r.json"), ["restart.reconnect pass", "restart.everything pass"]);
    rig.run("run jsonl --skip lgo.").expect(2, &["no rule matches the skip `lgo.`"]);
}

#[test]
fn a_quick_run_says_so_and_meets_no_requirement() {
    let rig = Rig::new();
    let ran = rig.run("run memory --quick --json r.json");
    assert!(!ran.expect(0, &["No fault found in a quick run"]).text.contains("Conforms"));
    assert!(rig.outcomes("r.json").len() < sessionproof::rules().len() / 5);
    rig.run("run jsonl --quick --filter restart. --require restart --json r.json")
        .expect(1, &["claimed power, not measured", "not measured: the run was quick"]);
    rig.run("report r.json").expect(1, &["the run was quick"]);
    rig.run("run --quick --thorough").expect(2, &["cannot be used with"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_quick_run_finds_a_missing_sync() {
    Rig::new().run("run --quick broken/commit-not-synced").expect(1, &["power.commit", "--quick"]);
}

#[test]
fn joined_shares_give_the_report_of_the_whole_run() {
    let options = format!("{RESTARTS} --require restart jsonl memory");
    let rig = shards(&options);
    let held = |file| json(&rig, file)["backends"][0]["durability"]["held"].clone();
    assert_eq!([held("1.json"), held("2.json"), held("3.json")], [const { Value::Null }; 3]);
    let whole = rig.run(&format!("run {options} --json whole.json"));
    let joined = rig.run("report 3.json 1.json 2.json --json joined.json");
    whole.expect(1, &["held restart", "memory: `restart` is required, and it is not declared"]);
    assert_eq!((joined.status, &joined.text), (whole.status, &whole.text));
    let untimed = |file| {
        let mut backends = json(&rig, file)["backends"].take();
        for backend in backends.as_array_mut().unwrap() {
            for result in backend["results"].as_array_mut().unwrap() {
                assert!(result["seconds"].take().is_number());
            }
        }
        backends
    };
    assert_eq!(untimed("joined.json"), untimed("whole.json"));
}

#[test]
fn a_requirement_can_be_made_of_the_joined_shares() {
    let rig = shards(&format!("{RESTARTS} jsonl"));
    rig.run("report 1.json 2.json 3.json --require restart").expect(0, &["held restart"]);
    rig.run("report 1.json 2.json 3.json --require power").expect(1, &["it was not measured"]);
    rig.run("report 1.json 2.json 3.json --require forks").expect(2, &["cannot require"]);
}

#[test]
fn shares_that_do_not_make_one_run_give_no_pass() {
    let rig = shards(&format!("{RESTARTS} jsonl"));
    rig.run("report 1.json 3.json").expect(2, &["shard 2 of 3 is missing", "No verdict"]);
    rig.run("report 1.json 1.json").expect(2, &["shard 1 of 3 of jsonl is given twice"]);
    rig.run("run jsonl --filter log.order --shard 2/2 --json other.json").expect(0, &[]);
    rig.run("report 1.json other.json").expect(2, &["ran with other options"]);
    rig.run("run jsonl --rule log.order --shard 2/2").expect(2, &["has no rule"]);
    for shard in ["0/2", "3/2", "1", "a/b"] {
        rig.run(&format!("run --shard {shard}")).expect(2, &["expected K/N"]);
    }
}

#[test]
fn stores_stand_side_by_side_with_their_failures() {
    let rig = Rig::new();
    rig.run("run memory --seed 1 --rule log.order --json a.json").expect(0, &[]);
    rig.run("run broken/sorted-by-id --seed 2 --filter log.order --json b.json").expect(1, &[]);
    let ran = rig.run("report a.json b.json a.json --html r.html --markdown r.md");
    ran.expect(1, &["FAIL ", "memory-2: 1 passed", "with seed 2", "selected: *log.order*"]);
    assert!(rig.read("r.html").contains("sorted-by-id"));
    assert!(rig.read("r.md").contains(r"memory\-2"));
}

#[test]
fn a_report_is_read_as_people_save_it_and_its_text_stays_text() {
    let rig = Rig::new();
    let clean = rig.run("run memory --seed 1 --rule log.order --json a.json").text;
    let text = rig.read("a.json");
    rig.write("b.json", format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")));
    assert_eq!(rig.run("report b.json").text, clean);
    rig.write("b.json", text.replace("\"memory\"", r#""a\u001b[2J""#));
    assert!(!rig.run("report b.json").expect(0, &[r"a\u001b[2J"]).text.contains('\x1b'));
    rig.write("b.json", &text[..text.len() / 2]).run("report b.json").expect(2, &["not a JSON"]);
    rig.write("b.json", "{\"schema\": 2}").run("report b.json").expect(2, &["has schema 2"]);
    rig.run("report absent.json").expect(2, &["cannot read absent.json"]);
    rig.run("report a.json --json a.json").expect(2, &["this run reads it"]);
    assert_eq!(rig.read("a.json"), text);
}

#[test]
fn skips_for_what_is_not_claimed_take_one_line() {
    let words = "run memory --rule log.order --filter tail. --filter restart. --filter power.";
    let ran = Rig::new().run(words);
    assert_eq!(ran.expect(0, &["for what is not claimed"]).text.matches("  skipped").count(), 1);
    Rig::new().run(&format!("{words} --show-skips")).expect(0, &["tail.checksums", "power.mixed"]);
}
