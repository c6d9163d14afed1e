//! `sessionproof host`, with hosts and adapters that misbehave.

use std::process::Command;

const BINARY: &str = env!("CARGO_BIN_EXE_sessionproof");

/// The exit status, and all that was printed.
fn sessionproof(words: &[&str]) -> (i32, String) {
    let output = Command::new(BINARY).args(words).output().unwrap();
    let text = [output.stdout, output.stderr].concat();
    (output.status.code().unwrap(), String::from_utf8(text).unwrap())
}

fn assert_ends(words: &[&str], status: i32, expected: &str) {
    let (found, text) = sessionproof(words);
    assert!(found == status && text.contains(expected), "{words:?} ended with {found}:\n{text}");
}

/// In this process behind a probe, and in another under the recorder.
fn assert_fails_both_ways(host: &str, options: &[&str], expected: &str) {
    let host = format!("broken/host-{host}");
    for target in [&[&*host][..], &["--", BINARY, "serve", "--host", &host]] {
        let (status, text) = sessionproof(&[&["host"], options, target].concat());
        if target.len() > 1 && status == 2 && text.contains("not measured") {
            return eprintln!("skipped, since there is no recorder here:\n{text}");
        }
        assert!(status == 1 && text.contains(expected), "{target:?} ended with {status}:\n{text}");
    }
}

#[test]
fn by_default_it_checks_the_reference_host_over_both_file_stores() {
    let (status, text) = sessionproof(&["host", "--filter", "host.turn-"]);
    assert_eq!(status, 0, "{text}");
    assert!(text.contains("host-jsonl") && text.contains("host-sqlite"), "{text}");
}

#[test]
#[ignore = "needs SESSIONPROOF_POSTGRES_URL"]
fn postgres_behind_an_adapter_is_out_of_the_recorders_sight() {
    let words = ["host", "--", BINARY, "serve", "--host", "postgres"];
    assert_ends(&words, 0, "the data lives on a server");
}

#[test]
fn a_host_that_never_calls_the_model_fails() {
    let expected = "returned without calling the model";
    assert_fails_both_ways("never-calls-model", &["--rule", "host.call-durable"], expected);
}

#[test]
fn a_host_that_calls_the_model_twice_fails() {
    let expected = "made a model call too many";
    assert_fails_both_ways("calls-model-twice", &["--rule", "host.turn-reply"], expected);
}

#[test]
fn a_host_that_deadlocks_on_a_held_call_fails() {
    let options = ["--rule", "host.nested-call", "--timeout", "3"];
    assert_fails_both_ways("deadlocks", &options, "The host hangs: the harness waited 3s for");
}

#[test]
fn a_host_that_sets_its_alarm_for_ever_fails() {
    let expected = "16 passes later the alarm is still set";
    assert_fails_both_ways("rearms-for-ever", &["--rule", "host.alarm-settles"], expected);
}

#[test]
fn a_flush_that_races_the_tool_or_fails_unnoticed_is_found() {
    let expected = "was not durable when the tool ran";
    assert_fails_both_ways("flush-not-awaited", &["--rule", "host.call-durable"], expected);
    let options = ["--rule", "host.call-fails-closed"];
    assert_fails_both_ways("call-flush-error-ignored", &options, expected);
}

#[test]
fn an_adapter_of_the_other_kind_is_pointed_to_its_command() {
    assert_ends(&["host", "--", BINARY, "serve", "jsonl"], 2, "use `sessionproof run`");
    assert_ends(&["run", "--", BINARY, "serve", "--host", "jsonl"], 2, "use `sessionproof host`");
}

#[test]
fn a_probe_does_not_measure_power() {
    let words = ["host", "--rule", "host.reply-durable", "--require", "power", "jsonl"];
    assert_ends(&words, 1, "`power` is required, and it was not measured");
}

/// An adapter that shakes hands, starts an instance, and meets `send` with this script.
#[cfg(unix)]
fn assert_scripted_fails(on_send: &str, expected: &str) {
    let script = format!(
        r#"read l; echo '{{"id":1,"result":{{"protocol":1,"role":"host","name":"sh","durability":"none","capabilities":[]}}}}'
        read l; echo '{{"id":2,"result":{{}}}}'
        host=$(echo "$l" | sed 's/.*"host":\("[^"]*"\).*/\1/')
        read l; {on_send}"#
    );
    assert_ends(&["host", "--rule", "host.turn-reply", "--", "sh", "-c", &script], 1, expected);
}

#[cfg(unix)]
#[test]
fn an_adapter_that_dies_garbles_or_floods_fails_its_rule() {
    assert_scripted_fails("echo gone >&2; exit 3", "gone");
    assert_scripted_fails(
        r#"echo '{"id":1,"method":"clock"}'; cat >/dev/null"#,
        "no `model` or `tool` call",
    );
    let call = r#"'{"id":1,"method":"model","params":{"messages":[],"host":'$host'}}'"#;
    assert_scripted_fails(&format!("yes {call}"), "FAIL");
}
