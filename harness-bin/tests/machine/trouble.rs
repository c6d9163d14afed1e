//! What is wrong with the machine, or with where the data is, is not a fault of the store.

use std::process::Command;

use crate::Test;
use crate::rig::{BIN, Ran, Rig};
use crate::stores::{AS_HOST, CHECK, adapter};

pub const TESTS: &[Test] = &[
    ("too_few_descriptors_end_the_run", descriptors),
    ("a_full_memory_folder_is_left_for_the_temporary_one", full_memory_folder),
    ("a_full_temporary_folder_ends_the_run", full_temporary_folder),
    ("a_server_that_is_down_ends_the_run", server_down),
    ("a_server_that_freezes_under_a_store_in_this_process_ends_the_run", server_frozen),
    ("a_host_is_no_more_blamed_than_a_store", hosts),
    ("a_store_with_data_outside_its_folder_is_told_so", data_outside),
];

/// Runs the command in a shell, after `prelude`.
fn run_after(rig: &Rig, shell: &[&str], prelude: &str, words: &str) -> Ran {
    let mut command = Command::new(shell[0]);
    command.args(&shell[1..]).args(["-c", &format!("{prelude} && \"$0\" {words} 2>&1"), BIN]);
    let output = command.current_dir(rig.path("")).env("TMPDIR", rig.path("")).output().unwrap();
    Ran { status: output.status.code().unwrap(), text: String::from_utf8(output.stdout).unwrap() }
}

/// A shell whose mounts no other process sees.
fn shell_with_own_mounts() -> Result<&'static [&'static str], &'static str> {
    const SHELL: &[&str] = &["unshare", "--map-root-user", "--mount", "sh"];
    let mount = ["-c", "mount -t tmpfs none /dev/shm"];
    let tried = Command::new(SHELL[0]).args(&SHELL[1..]).args(mount).output();
    tried.is_ok_and(|it| it.status.success()).then_some(SHELL).ok_or("cannot mount a tmpfs here")
}

fn needs_the_recorder() -> Result<(), &'static str> {
    sessionproof_faults::available().map_err(|_| "there is no recorder here")
}

fn descriptors() -> Result<(), &'static str> {
    let (rig, words) = (Rig::new(), "run sqlite --rule restart.everything");
    run_after(&rig, &["sh"], "ulimit -n 20", words).expect(2, &["too few file descriptors"]);
    run_after(&rig, &["sh"], "ulimit -Sn 20", words).expect(0, &["1 passed"]);
    // Here it is the adapter that runs out, with one descriptor to spare at the most.
    let starved = format!("exec 3>&- 4>&-; ulimit -n 4; exec '{BIN}' serve jsonl");
    rig.write("starved.sh", starved)
        .run("run --rule log.order -- sh starved.sh")
        .expect(2, &["too few file descriptors", "Too many open files"]);
    Ok(())
}

fn full_memory_folder() -> Result<(), &'static str> {
    let (rig, shell) = (Rig::new(), shell_with_own_mounts()?);
    needs_the_recorder()?;
    let words = format!("run --rule crash.commit -- {}", adapter("fills-memory"));
    for (size, is_used_at_first) in [("4k", false), ("40m", true)] {
        let mount = format!("mount -t tmpfs -o size={size} none /dev/shm");
        run_after(&rig, shell, &mount, &words).expect(0, &["1 passed"]);
        assert_eq!(rig.path("filled").exists(), is_used_at_first);
    }
    Ok(())
}

fn full_temporary_folder() -> Result<(), &'static str> {
    let prelude = "mkdir small && mount -t tmpfs -o size=8k none small && export TMPDIR=$PWD/small";
    run_after(&Rig::new(), shell_with_own_mounts()?, prelude, "run sqlite --rule log.order")
        .expect(2, &["there is no space left in", "small"]);
    Ok(())
}

fn server_down() -> Result<(), &'static str> {
    for (kind, cause) in [
        ("server-dies", "the server went away"),
        ("server-absent", "cannot reach the server"),
        ("server-blinks", "the server was away for a moment"),
    ] {
        let rig = Rig::new();
        rig.run(&format!("run --rule log.order -- {}", adapter(kind))).expect(2, &[cause]);
        assert_eq!(rig.scratch_folders(), 0);
    }
    Ok(())
}

fn server_frozen() -> Result<(), &'static str> {
    let (rig, mut command) = (Rig::new(), Command::new(std::env::current_exe().unwrap()));
    command.args([CHECK, "server-freezes"]).current_dir(rig.path("")).env("TMPDIR", rig.path(""));
    let text = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(text.contains("the server went away"), "{text}");
    assert_eq!(rig.scratch_folders(), 0);
    Ok(())
}

fn data_outside() -> Result<(), &'static str> {
    needs_the_recorder()?;
    let words = format!(
        "run --rule log.order --rule crash.commit --json report.json -- {}",
        adapter("outside")
    );
    let rig = Rig::new();
    rig.run(&words).expect(2, &["No verdict", "--durability restart"]);
    assert_eq!(rig.outcomes("report.json"), ["log.order pass", "crash.commit skip"]);
    assert!(rig.read("report.json").contains("data is kept outside the place's folder"));
    Ok(())
}

fn hosts() -> Result<(), &'static str> {
    let run = |kind| {
        let rules = "--rule host.turn-reply --rule host.reply-durable";
        Rig::new().run(&format!("host {rules} -- {} {AS_HOST}", adapter(kind)))
    };
    run("server-absent").expect(2, &["cannot reach the server"]);
    needs_the_recorder()?;
    run("outside").expect(2, &["1 passed", "data is kept outside the place's folder"]);
    run("plain").expect(0, &["2 passed"]);
    Ok(())
}
