//! No output holds a password or a token that the run was given.

use std::path::Path;
use std::process::Command;

use crate::rig::{BIN, Ran, Rig};

/// Every secret here holds this.
const MARK: &str = "hunter";
const SECRETS: &str =
    r#"--password "it's hunter1" --api-token=hunter2 postgres://app:hunter%33@db.invalid/x"#;
const OUTPUTS: &str = "--json out/r.json --junit out/r.xml --markdown out/r.md --html out/r.html \
                       --write-known-failures out/known.txt --bug-reports out/bugs";

/// Prints each secret with nothing around it that would mark it as one, and exits.
const BLURT: &str = r#"printf 'denied [%s]\n' "$2" "${3#*=}" hunter3 "$DB_PASS" "$4" >&2; exit 3"#;

/// Answers the handshake as the real adapter would, and then runs `BLURT`.
fn blurting(arguments: &str) -> String {
    format!("(read -r line; echo \"$line\"; read -r line; {BLURT}) | '{BIN}' serve {arguments}")
}

/// Runs the command, and checks all that it prints and writes.
fn run(rig: &Rig, subcommand: &str, words: &str) -> Ran {
    let _ = std::fs::remove_dir_all(rig.path("out"));
    std::fs::create_dir(rig.path("out")).unwrap();
    let outputs = if subcommand == "bench" { "" } else { OUTPUTS };
    let mut command = rig.command(&format!("{subcommand} {outputs} {words}"));
    let ran = Ran::of(command.env("DB_PASS", "hunter4"));
    assert!(!ran.text.contains(MARK), "{}", ran.text);
    assert_clean(&rig.path("out"));
    ran
}

fn assert_clean(path: &Path) {
    match path.read_dir() {
        Ok(items) => items.for_each(|it| assert_clean(&it.unwrap().path())),
        Err(_) => {
            let text = String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
            assert!(!text.contains(MARK), "{path:?}: {text}");
        }
    }
}

#[test]
fn a_rerun_line_and_a_bug_report_say_what_to_put_back() {
    let rig = Rig::new();
    rig.write("store.sh", format!("exec '{BIN}' serve broken/sorted-by-id"));
    let put_back = "put back: --password, --api-token, the password in the URL";
    run(&rig, "run", &format!("--rule log.order -- sh store.sh {SECRETS}"))
        .expect(1, &["Rerun: ", "postgres://app:***@db.invalid/x", put_back]);
    let folder = rig.path("out/bugs/broken-sorted-by-id").read_dir().unwrap().next();
    let script = folder.unwrap().unwrap().path().join("replay.py");
    if Command::new("python3").arg("-V").output().is_ok() {
        let replay = |adapter: &[&str]| {
            Ran::of(Command::new("python3").arg(&script).args(adapter).current_dir(rig.path("")))
        };
        replay(&[]).expect(2, &[put_back]);
        replay(&["sh", "store.sh"]).expect(1, &["The fault shows"]);
    }
}

#[test]
fn a_crash_folder_is_saved_only_if_it_holds_no_secret() {
    if sessionproof_faults::available().is_err() {
        return eprintln!("skipped: this machine cannot trace a process");
    }
    let (rig, folder) = (Rig::new(), "out/bugs/broken-commit-not-synced/write-not-synced");
    let serve = format!("'{BIN}' serve broken/commit-not-synced");
    let words = format!("--seed 1 --rule power.commit -- sh store.sh {SECRETS}");
    rig.write("store.sh", format!("exec {serve}"));
    run(&rig, "run", &words).expect(1, &["put back: --password"]);
    assert!(rig.path(folder).join("crash").is_dir());

    // Before each `connect`, it saves its settings in the folder.
    let saving = r#"while read -r line; do
        case $line in *'"dir":"'*) dir=${line#*'"dir":"'}; file=${dir%%'"'*}/settings
            [ -s "$file" ] || { echo "$4" >"$file"; sync "$file" "${file%/*}"; };; esac
        printf '%s\n' "$line"
    done"#;
    rig.write("store.sh", format!("{saving} | {serve}"));
    run(&rig, "run", &words).expect(1, &[]);
    assert!(rig.read(&format!("{folder}/report.txt")).contains("The data folder is left out"));
}

#[test]
fn a_store_or_a_host_may_quote_its_secrets() {
    let rig = Rig::new();
    rig.write("store.sh", blurting("jsonl")).write("host.sh", blurting("--host jsonl"));
    rig.write("dead.sh", BLURT);
    for (subcommand, words, status) in [
        ("run", "--rule log.order -- sh store.sh", 1),
        ("host", "--rule host.turn-reply -- sh host.sh", 1),
        ("bench", "-- sh store.sh", 2),
        ("run", "-- sh dead.sh", 2),
        ("host", "-- sh dead.sh", 2),
    ] {
        run(&rig, subcommand, &format!("{words} {SECRETS}")).expect(status, &["denied [***]"]);
    }
}

#[test]
fn a_server_may_quote_its_secrets() {
    let rig = Rig::new();
    let server = |script| {
        shlex::try_quote(&format!("sh {script} {SECRETS} {{dir}} {{port}}")).unwrap().into_owned()
    };
    rig.write("dead.sh", BLURT)
        .write("up.sh", format!("exec '{BIN}' list-server \"$5\" \"$6\" synced"));
    run(&rig, "run", &format!("--server {} sound/lists", server("dead.sh")))
        .expect(2, &["denied [***]"]);
    run(
        &rig,
        "run",
        &format!(
            "--seed 1 --rule net.lost-reply --server {} broken/append-retried",
            server("up.sh")
        ),
    )
    .expect(1, &["Rerun: ", "--server", "put back: --password"]);
}

#[test]
fn an_earlier_release_may_quote_its_secrets() {
    let rig = Rig::new();
    let from = |script, store| {
        let command = format!("sh {script} {SECRETS}");
        run(
            &rig,
            "run",
            &format!(
                "--rule upgrade.read --upgrade-from {} {store}",
                shlex::try_quote(&command).unwrap()
            ),
        )
    };
    rig.write("dead.sh", BLURT).write("old.sh", format!("exec '{BIN}' serve sqlite"));
    from("dead.sh", "jsonl").expect(2, &["denied [***]"]);
    from("old.sh", "jsonl").expect(1, &["Rerun: ", "--upgrade-from", "put back: --password"]);
    from("'unclosed.sh", "jsonl --upgrade-from \"x --token hunter5 '\"")
        .expect(2, &["a quote is not closed"]);
}
