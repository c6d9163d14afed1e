use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::time::Duration;

use sessionproof::Suite;

use crate::rig::{BIN, Ran, Rig};

const GREETING: &str = r#"{"jsonrpc":"2.0","id":1,"result":{"protocol":1,"name":"fake","durability":"none","writers":"one","capabilities":[]}}"#;
const HANGS_IN_A_COMMIT: &str = "echo $$ >pid; case $line in *commit*) sleep 600 ;; esac";

/// Shakes hands and reads the next request, with something on stderr.
fn after_greeting(script: &str) -> String {
    format!("read line; echo '{GREETING}'; read line; echo 'my last words' >&2; {script}")
}

fn run(script: &str, options: &str) -> Ran {
    let rig = Rig::new();
    let ran = rig
        .write("adapter.sh", script)
        .run(&format!("run --rule log.order {options} -- sh adapter.sh"));
    assert_eq!(rig.scratch_folders(), 0);
    ran
}

#[test]
fn no_handshake_means_it_could_not_run() {
    Rig::new().run("run -- ./absent").expect(2, &["cannot start `./absent`"]);
    run("echo 'no module x' >&2; exit 3", "").expect(2, &["exit status: 3", "no module x"]);
    run("echo 'Welcome!'; cat", "").expect(2, &["Welcome!", "print logs and banners to stderr"]);
    run("cat >/dev/null", "--timeout 0.2").expect(2, &["no answer to `initialize`"]);
    for (good, bad, cause) in [
        ("\"protocol\":1", "\"protocol\":2", "speaks protocol version 2"),
        ("\"id\":1", "\"id\":7", "id 7"),
        ("\"none\"", "\"for ever\"", "is not a durability level"),
        ("\"name\":\"fake\",", "", "missing field `name`"),
    ] {
        run(&format!("read line; echo '{}'; cat", GREETING.replace(good, bad)), "")
            .expect(2, &[cause]);
    }
}

#[test]
fn an_adapter_that_breaks_down_in_a_rule_fails_it() {
    for (script, cause) in [
        ("exit 9", "exit status: 9"),
        ("echo debug; cat", "not a JSON-RPC response"),
        (r#"echo '{"jsonrpc":"2.0","id":99,"result":{}}'; cat"#, "id 99"),
        (r#"echo '{"jsonrpc":"2.0","id":2,"result":{"conn":5}}'; cat"#, "wrong shape"),
        ("cat /dev/zero", "longer than the limit of 1024 MiB"),
    ] {
        run(&after_greeting(script), "")
            .expect(1, &["FAIL  fake::log.order", cause, "my last words"]);
    }
    run(&after_greeting("cat >/dev/null"), "--timeout 3").expect(1, &["no answer to `connect`"]);
}

#[test]
fn a_flood_on_stderr_does_no_harm() {
    let flood = "yes flood | head -c 20000000 >&2";
    run(&format!("{flood}; exec '{BIN}' serve memory"), "").expect(0, &["1 passed"]);
    let ran = run(&format!("{flood}; echo the-end >&2"), "");
    assert!(ran.expect(2, &["the-end"]).text.len() < 2_000);
}

#[test]
fn an_adapters_text_cannot_drive_the_terminal() {
    let ran =
        run(&after_greeting(r"printf '\033[2Jgone' >&2").replace("fake", r"a\\u001b[31m"), "");
    assert!(!ran.expect(1, &[r"\u001b[2Jgone"]).text.contains('\x1b'));
}

#[test]
fn an_interrupt_leaves_no_process_and_no_folder() {
    let rig = Rig::new();
    assert!(Command::new("mkfifo").arg(rig.path("alive")).status().unwrap().success());
    // The adapter and a child of it hold the pipe open, so it ends only when both are gone.
    rig.write("adapter.sh", after_greeting("exec 3>alive; sleep 600 & echo ready >&3; wait"));
    let mut command = rig.command("run --rule log.order --timeout 600 -- sh adapter.sh");
    let mut harness = command.stdout(Stdio::null()).spawn().unwrap();
    let mut alive = std::fs::File::open(rig.path("alive")).unwrap();
    alive.read_exact(&mut [0; 6]).unwrap();
    assert_eq!(rig.scratch_folders(), 1);
    Command::new("sh").args(["-c", &format!("kill -INT {}", harness.id())]).status().unwrap();
    assert_eq!(harness.wait().unwrap().code(), Some(130));
    assert_eq!(alive.read(&mut [0]).unwrap(), 0);
    assert_eq!(rig.scratch_folders(), 0);
}

/// Passes each request on to the memory backend, after running the script on `$line`.
fn before_each_request(script: &str) -> String {
    format!(
        "while read -r line; do {script}; printf '%s\\n' \"$line\"; done | '{BIN}' serve memory"
    )
}

#[test]
fn a_store_that_cannot_commit_gets_one_failure() {
    let rig = Rig::new();
    let misnamed =
        r#"case $line in *'"commit"'*) line=$(echo "$line" | sed 's/"commit"/"x"/') ;; esac"#;
    rig.write("adapter.sh", before_each_request(misnamed));
    let ran = rig.run("run --json r.json -- sh adapter.sh");
    ran.expect(1, &["commit s1 e1", "No other rule means anything", "1 failed"]);
    assert!(ran.text.lines().count() < 30, "{}", ran.text);
    assert!(rig.read("r.json").contains("store-fails"));
}

#[test]
fn a_slow_store_is_told_from_a_hung_one() {
    let stalled = |script| run(&after_greeting(script), "--timeout 1");
    let late = r#"sleep 1.2; echo '{"jsonrpc":"2.0","id":2,"result":{"conn":"c"}}'; cat"#;
    stalled(late).expect(1, &["It is slow, not hung", "--timeout"]);
    stalled("cat >/dev/null").expect(1, &["It is idle: it hangs"]);
    if cfg!(target_os = "linux") {
        stalled("while :; do :; done").expect(1, &["still using the processor"]);
    }
}

#[test]
fn a_failure_is_shown_when_it_is_found_and_an_interrupt_keeps_it() {
    let rig = Rig::new();
    let spec = "## `mine.wrong`\n\nIt is wrong.\n\n```steps\ncreate s1\nentries s1 -> e1\n```\n\n\
                ## `mine.stuck`\n\nIt never ends.\n\n```steps\ncreate stuck\n```\n";
    rig.write("my.md", spec);
    rig.write("adapter.sh", before_each_request("case $line in *stuck*) sleep 600 ;; esac"));
    let words = "run --spec my.md --filter mine. --timeout 600 --json r.json -- sh adapter.sh";
    let mut harness =
        rig.command(words).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(harness.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("mine.wrong")));
    assert!(
        lines.any(|line| line.starts_with("1 of 2 rules after") && line.ends_with("::mine.stuck"))
    );
    Command::new("sh").args(["-c", &format!("kill -INT {}", harness.id())]).status().unwrap();
    let output = harness.wait_with_output().unwrap();
    let ran = Ran {
        status: output.status.code().unwrap(),
        text: String::from_utf8(output.stdout).unwrap(),
    };
    ran.expect(130, &["entries s1", "Does not conform, in a partial run"]);
    assert_eq!(rig.outcomes("r.json"), ["mine.wrong fail"]);
    rig.run("report r.json").expect(1, &["in a partial run"]);
}

#[test]
fn a_budget_ends_a_run_and_leaves_the_rest_unmeasured() {
    let rig = Rig::new();
    rig.write("adapter.sh", before_each_request(HANGS_IN_A_COMMIT));
    let words = "run --rule log.order --budget 1 --timeout 600 --json r.json -- sh adapter.sh";
    rig.run(words).expect(2, &["log.order: not measured: the budget", "No rule ran"]);
    assert!(rig.read("r.json").contains("out-of-time"));
    assert_has_ended(&rig);
    assert_eq!(rig.scratch_folders(), 0);
}

#[test]
fn an_adapter_that_a_budget_abandons_has_ended_when_the_library_returns() {
    let (rig, mut command) = (Rig::new(), Command::new("sh"));
    rig.write("adapter.sh", before_each_request(HANGS_IN_A_COMMIT));
    let suite = Suite::new().adapter(command.arg("adapter.sh").current_dir(rig.path(".")));
    let suite = suite.rule("log.order").timeout(Duration::from_secs(600));
    assert!(!suite.budget(Duration::from_secs(1)).run().unwrap().conforms());
    assert_has_ended(&rig);
}

fn assert_has_ended(rig: &Rig) {
    let signal = Command::new("sh").args(["-c", "kill -0 $0", rig.read("pid").trim()]).output();
    assert!(!signal.unwrap().status.success(), "the adapter is still running");
}
