//! `sessionproof agent`, on the small program of the self-test behind a shell script.

use serde_json::json;

use crate::Test;
use crate::causes::can_trace;
use crate::rig::{BIN, Ran, Rig};

pub const TESTS: &[Test] = &[
    ("a_correct_program_conforms_on_each_api_within_200_turns", conforms),
    ("a_quick_run_of_a_program_takes_at_most_30_turns", quick),
    ("a_program_gets_no_variable_file_or_network_of_the_users", sandbox),
    ("a_program_that_cannot_be_checked_is_shown_with_the_likely_cause", cannot_be_checked),
    ("a_programs_file_may_come_from_windows_and_a_wrong_one_gets_its_line", files),
    ("a_warning_excuses_a_skipped_record", warning),
    ("a_flaw_of_plain_turns_is_one_cause_and_hides_no_other", plain_flaw),
    ("a_program_on_a_budget_leaves_no_folder", budget),
    ("init_writes_a_preset_and_replaces_no_file", init),
];

/// Writes `a.toml`. Each turn runs the script, in which `$0` is the rig's folder and `"$@"` the program.
fn wrapped(api: &str, defect: &str, script: &str) -> Rig {
    let command = |verb| {
        json!([
            "sh",
            "-c",
            script,
            "{here}",
            BIN,
            "small-agent",
            api,
            defect,
            "{model}",
            verb,
            "{prompt}"
        ])
    };
    let (start, resume, rig) = (command("start"), command("resume"), Rig::new());
    rig.write(
        "a.toml",
        format!("name = 'a'\ndurability = 'power'\nstart = {start}\nresume = {resume}\n"),
    );
    rig
}

const PLAIN: &str = r#"exec "$@""#;
const COUNTED: &str = r#"echo >>"$0/turns"; exec "$@""#;

fn conforms() -> Result<(), &'static str> {
    can_trace()?;
    for api in ["chat", "responses", "messages", "gemini"] {
        let rig = wrapped(api, "sound", COUNTED);
        rig.run("agent a.toml --seed 1 --require power").expect(0, &["held power", "\nConforms"]);
        assert!(rig.read("turns").len() <= 200, "{}", rig.read("turns").len());
        assert_eq!(rig.scratch_folders(), 0);
    }
    Ok(())
}

fn quick() -> Result<(), &'static str> {
    can_trace()?;
    let rig = wrapped("chat", "sound", COUNTED);
    rig.run("agent a.toml --quick").expect(0, &["No fault found in a quick run"]);
    assert!(rig.read("turns").len() <= 30, "{}", rig.read("turns").len());
    Ok(())
}

fn sandbox() -> Result<(), &'static str> {
    let script =
        r#"env >"$0/env"; cat /proc/net/dev >"$0/network"; cat ~/.a/b >"$0/file"; exec "$@""#;
    let rig = wrapped("chat", "sound", script);
    let more = "[env]\nMINE = '{work} {other}'\n[files]\n'.a/b' = '{\"url\": \"{model}\"}'";
    rig.write("a.toml", rig.read("a.toml") + more);
    let mut command = rig.command("agent a.toml --rule host.turn-tool");
    command
        .env("OPENAI_API_KEY", "the-users")
        .env("XDG_DATA_HOME", "/the-users")
        .env("HOME", "/the-users");
    let ran = Ran::of(&mut command);
    ran.expect(0, &["1 passed"]);
    let env = rig.read("env");
    assert!(!env.contains("the-users") && env.contains("/place/work {other}\n"), "{env}");
    assert!(env.lines().any(|it| it.starts_with("HOME=") && it.ends_with("/place/home")), "{env}");
    assert!(rig.read("file").starts_with("{\"url\": \"http://127.0.0.1:"));
    if ran.text.contains("had this machine's network") {
        return Err("the kernel allows no network namespace");
    }
    let network = rig.read("network");
    // Some kernels put a few tunnels that are down in every namespace.
    let active = network.lines().skip(2).filter(|it| it.split_whitespace().nth(1) != Some("0"));
    assert_eq!(Vec::from_iter(active.filter_map(|it| it.split_whitespace().next())), ["lo:"]);
    Ok(())
}

fn cannot_be_checked() -> Result<(), &'static str> {
    let outside = r#"mkdir -p "$0/outside"; HOME="$0/outside" exec "$@""#;
    for (script, phrases) in [
        (
            "echo Please log in first. >&2; exit 1",
            &["never reached the model", "| Please log in first.", "wants a login"][..],
        ),
        ("no-such-program", &["exited with 127", "not installed"]),
        ("echo Hello.", &["exited with 0 before it gave the model the message", "| Hello."]),
        ("exec sleep 600", &["made no move", "--timeout"]),
        (r#""$@"; exit 3"#, &["did not finish a plain turn", "exited with 3"]),
        (
            r#"[ "$6" = start ] || { echo Unknown option -c; exit 1; }; exec "$@""#,
            &["its `resume` command", "does not take"],
        ),
        (outside, &["keeps its sessions outside its home"]),
    ] {
        let timeout = if script.contains("sleep") { 0.5 } else { 30.0 };
        let rig = wrapped("chat", "sound", script);
        rig.run(&format!("agent a.toml --rule host.turn-reply --timeout {timeout}"))
            .expect(2, phrases);
        assert_eq!(rig.scratch_folders(), 0);
    }
    let rig = wrapped("chat", "sound", PLAIN);
    let good = rig.read("a.toml");
    let tool = |name, argument| {
        format!("{good}[tool]\nname = '{name}'\narguments = {{ {argument} = '{{command}}' }}")
    };
    for (text, phrase) in [
        (good.replace("\"sh\"", "\"no-such-program\""), "cannot start `no-such-program`"),
        (good.replace(",\"resume\",\"{prompt}\"", ""), "a.toml:4: `resume` has no {prompt}"),
        (tool("shell", "command"), "offers the model only these: bash"),
        (tool("bash", "line"), "did not run the command that the model asked for"),
    ] {
        rig.write("a.toml", text).run("agent a.toml --rule host.turn-tool").expect(2, &[phrase]);
    }
    Ok(())
}

fn files() -> Result<(), &'static str> {
    let rig = wrapped("chat", "sound", PLAIN);
    let good = rig.read("a.toml");
    rig.write("b.toml", format!("\u{feff}\r\n{}", good.replace('\n', "\r\n")));
    rig.run("agent b.toml --rule host.turn-reply").expect(0, &["1 passed"]);
    rig.write("c.toml", good.replace("durability", "durabilty"));
    rig.run("agent c.toml").expect(2, &["c.toml:2: unknown field `durabilty`"]);
    rig.run("agent a.toml --upgrade-from c.toml").expect(2, &["c.toml:2:"]);
    rig.run("agent d.toml").expect(2, &["cannot read d.toml"]);
    rig.run("agent codx").expect(2, &["the presets are", "codex"]);
    rig.run("agent a.toml --server redis").expect(2, &["--server is for stores"]);
    rig.run("agent a.toml --json a.toml").expect(2, &[]);
    assert_eq!(rig.read("a.toml"), good);
    Ok(())
}

fn warning() -> Result<(), &'static str> {
    let words = "agent a.toml --rule agent.damaged-middle --quick";
    wrapped("chat", "skips-bad-lines", PLAIN).run(words).expect(1, &["printed no warning"]);
    let warns = r#"grep -qaP '\x00' ~/.small-agent/1.jsonl 2>/dev/null && echo A line is bad. >&2; exec "$@""#;
    wrapped("chat", "skips-bad-lines", warns).run(words).expect(0, &["1 passed"]);
    Ok(())
}

fn plain_flaw() -> Result<(), &'static str> {
    let lock = r#"mkdir ~/lock || exit; "$@"; status=$?; rmdir ~/lock; exit $status"#;
    let rig = wrapped("chat", "stores-no-replies", lock);
    rig.run("agent a.toml --json r.json --filter turn- --filter awkward --filter kill-before")
        .expect(1, &[]);
    let due = [
        "host.turn-reply fail",
        "host.turn-tool pass",
        "agent.awkward-text skip",
        "agent.kill-before-reply fail",
    ];
    assert_eq!(rig.outcomes("r.json"), due);
    Ok(())
}

fn budget() -> Result<(), &'static str> {
    // Every resume takes longer than the budget.
    let rig = wrapped("chat", "sound", r#"[ "$6" = start ] || sleep 600; exec "$@""#);
    rig.run("agent a.toml --budget 1 --timeout 600").expect(2, &["the budget did not reach"]);
    assert_eq!(rig.scratch_folders(), 0);
    Ok(())
}

fn init() -> Result<(), &'static str> {
    let rig = Rig::new();
    rig.run("init --agent pi").expect(0, &["sessionproof agent pi.toml"]);
    assert_eq!(rig.read("pi.toml"), include_str!("../../presets/pi.toml"));
    rig.run("init --agent pi").expect(2, &["nothing was written"]);
    rig.run("init --agent nobody").expect(2, &["opencode"]);
    Ok(())
}
