use std::io::Read;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::rig::{BIN, Rig};

/// A `server` store that keeps a folder for each namespace, and meets a commit with `$1`.
const SERVER: &str = r#"
field() { printf '%s' "$line" | grep -Eo "\"$1\":$2" | tr -d '"' | cut -d: -f2; }
while read -r line; do
  answer='"result":{}'
  case $line in
    *'"initialize"'*) answer='"result":{"protocol":1,"name":"a\u001b[31mb","durability":"none","writers":"one","capabilities":["server"]}' ;;
    *'"connect"'*) mkdir -p "server/$(field namespace '"[a-z0-9_]+')"; answer='"result":{"conn":"c"}' ;;
    *'"destroy"'*) rmdir "server/$(field namespace '"[a-z0-9_]+')" ;;
    *'"entries"'*) answer='"result":{"entries":[]}' ;;
    *'"commit"'*) eval "$1" ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$(field id '[0-9]+')" "$answer"
done
"#;

fn assert_nothing_is_left(rig: &Rig) {
    assert_eq!(rig.scratch_folders(), 0);
    assert_eq!(std::fs::read_dir(rig.path("server")).unwrap().count(), 0);
}

#[test]
fn each_store_is_measured_as_far_as_its_claims_go() {
    let rig = Rig::new();
    rig.run(&format!("bench -n 20 --json b.json memory -- '{BIN}' serve write-behind"))
        .expect(0, &["skipped reopen: needs durability `restart`", "p99", "20 and 200 entries"]);
    assert_eq!(rig.scratch_folders(), 0);

    let figures: Value = serde_json::from_str(&rig.read("b.json")).unwrap();
    let operations = |store: usize| figures["backends"][store]["operations"].as_array().unwrap();
    let names = |store| {
        Vec::from_iter(operations(store).iter().map(|it| it["operation"].as_str().unwrap()))
    };
    assert_eq!(names(0), ["commit", "read", "fork", "list"]);
    assert_eq!(names(1), ["commit", "reopen", "read", "fork", "list"]);
    let [commit, .., list] = &operations(1)[..] else { unreachable!() };
    assert!(commit["large"]["p99Micros"].as_f64() >= commit["large"]["medianMicros"].as_f64());
    assert_eq!([&list["small"]["size"], &list["large"]["size"]], [&json!(2), &json!(20)]);
}

#[test]
fn bad_arguments_are_named() {
    let rig = Rig::new();
    rig.run("bench -n 0").expect(2, &["10..=100000"]);
    rig.run("bench memory nothing").expect(2, &["is not a backend"]);
    rig.run("bench --dir absent memory").expect(2, &["cannot make a folder in \"absent\""]);
    rig.run("bench --json absent/b.json").expect(2, &["its folder is missing"]);
    rig.run("bench -- ./absent").expect(2, &["cannot start `./absent`"]);
}

#[test]
fn a_store_that_fails_gets_no_figures_and_is_cleaned_up() {
    for (on_commit, cause) in [("true", "returned 0 of 10 entries"), ("exit", "`commit` failed")] {
        let rig = Rig::new();
        let ran =
            rig.write("server.sh", SERVER).run(&format!("bench -n 10 -- sh server.sh {on_commit}"));
        ran.expect(2, &[cause, r"cannot measure a\u001b[31mb"]);
        assert_nothing_is_left(&rig);
    }
}

#[test]
fn an_interrupt_removes_folders_and_namespaces_though_the_adapter_hangs() {
    let rig = Rig::new();
    assert!(Command::new("mkfifo").arg(rig.path("alive")).status().unwrap().success());
    let words = "bench -n 10 --timeout 600 -- sh server.sh 'exec 3>alive; echo >&3; sleep 600'";
    let mut bench =
        rig.write("server.sh", SERVER).command(words).stdout(Stdio::null()).spawn().unwrap();
    let mut alive = std::fs::File::open(rig.path("alive")).unwrap();
    alive.read_exact(&mut [0]).unwrap();
    assert_eq!(std::fs::read_dir(rig.path("server")).unwrap().count(), 2);

    Command::new("sh").args(["-c", &format!("kill -INT {}", bench.id())]).status().unwrap();
    assert_eq!(bench.wait().unwrap().code(), Some(130));
    assert_eq!(alive.read(&mut [0]).unwrap(), 0);
    assert_nothing_is_left(&rig);
}
