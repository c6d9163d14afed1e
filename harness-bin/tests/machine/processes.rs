//! Kills and signals.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::Test;
use crate::rig::{BIN, Ran, Rig};
use crate::stores::adapter;

pub const TESTS: &[Test] = &[
    ("a_kill_reaches_a_store_behind_any_wrapper", kill_behind_wrappers),
    ("a_commit_that_lands_late_on_a_server_is_no_fault", late_commit),
    ("a_loss_that_does_not_repeat_is_reported_as_intermittent", intermittent_loss),
    ("an_interrupt_ends_every_descendant_and_no_stranger", interrupt),
    ("the_end_of_a_run_ends_every_descendant_and_sweeps_what_came_late", ordinary_end),
    ("a_hang_up_ends_the_run_but_not_under_nohup", hang_up),
    ("a_pause_is_not_the_stores_fault", pause),
    ("scratch_folders_are_private_and_share_one_root", private_folders),
    ("a_later_run_removes_the_folders_of_killed_runs_and_no_others", killed_run),
];

/// Leaves descendants that hold the pipe `alive`: one in another group, and an orphan in another
/// session that keeps neither the environment nor a stream of the adapter.
const SCATTER: &str = "exec 3>alive; timeout 600 sleep 600 &
    (setsid env -i sh -c 'printf . >&3; exec sleep 600' </dev/null >/dev/null 2>&1 &)";

fn kill_behind_wrappers() -> Result<(), &'static str> {
    let store = adapter("server-buffers");
    for script in [
        format!("timeout 600 {store}; :"),
        format!("exec setsid -w {store}"),
        format!("exec setsid --fork env -i {store}"),
    ] {
        let rig = Rig::new();
        let ran = rig.write("wrapper.sh", script).run("run --rule crash.kill -- sh wrapper.sh");
        let text = &ran.expect(1, &["killed, and connected", "- e3-0"]).text;
        assert!(!text.to_lowercase().contains("intermittent"), "{text}");
    }
    Ok(())
}

fn late_commit() -> Result<(), &'static str> {
    let rig = Rig::new();
    rig.run(&format!("run --rule crash.kill --thorough -- {}", adapter("server-slow")))
        .expect(0, &["1 passed"]);
    assert!(rig.path("landed-late").exists());
    Ok(())
}

fn intermittent_loss() -> Result<(), &'static str> {
    let words = format!("run --rule crash.kill -- {}", adapter("server-buffers-once"));
    Rig::new().run(&words).expect(1, &["- e3-0", "ntermittent"]);
    Ok(())
}

/// A run whose store waits in its first `connect`.
struct Waiting {
    rig: Rig,
    harness: Child,
    gate: File,
}

impl Waiting {
    /// The harness starts under `launcher`, and its adapter after `prelude`.
    fn start(launcher: &str, options: &str, prelude: &str, kind: &str) -> Self {
        let rig = Rig::new();
        let pipes = ["gate", "alive"].map(|name| rig.path(name));
        assert!(Command::new("mkfifo").args(pipes).status().unwrap().success());
        rig.write("adapter.sh", format!("{prelude}\n{}", adapter(kind)));
        let words = format!("{launcher} \"$0\" run --rule log.order {options} -- sh adapter.sh");
        let mut command = Command::new("sh");
        command.args(["-c", &format!("exec {words} >output 2>&1"), BIN]).stdin(Stdio::null());
        let harness =
            command.current_dir(rig.path("")).env("TMPDIR", rig.path("")).spawn().unwrap();
        // Opening it for both ends does not block, and lets the adapter open it too.
        let alive = File::options().read(true).write(true).open(rig.path("alive")).unwrap();
        let gate = File::create(rig.path("gate")).unwrap();
        if prelude.contains(SCATTER) {
            (&alive).read_exact(&mut [0]).unwrap();
        }
        Self { rig, harness, gate }
    }

    fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.harness.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    fn place(&self) -> PathBuf {
        self.rig.read("place").into()
    }

    /// Lets the store go on, and waits for the run to end.
    fn finish(mut self) -> Ran {
        drop(self.gate);
        let status = self.harness.wait().unwrap().code().unwrap();
        assert_eq!(self.rig.scratch_folders(), 0);
        Ran { status, text: self.rig.read("output") }
    }

    /// Sends a signal that ends the run while the store still waits.
    fn end_by(mut self, signal: &str) {
        self.signal(signal);
        self.harness.wait().unwrap();
        self.finish().expect(130, &[]);
    }
}

fn interrupt() -> Result<(), &'static str> {
    let mut stranger = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let run = Waiting::start("", "", SCATTER, "waits");
    let mut alive = File::open(run.rig.path("alive")).unwrap();
    run.end_by("INT");
    assert_eq!(alive.read(&mut [0]).unwrap(), 0);
    Waiting::start("", "", "cat gate", "waits").end_by("TERM");
    assert!(stranger.wait().unwrap().success());
    Ok(())
}

fn ordinary_end() -> Result<(), &'static str> {
    let prelude = format!("{SCATTER}\ntrap 'mkdir -p \"$(cat place)/made-again\"' EXIT");
    let run = Waiting::start("", "", &prelude, "waits");
    let mut alive = File::open(run.rig.path("alive")).unwrap();
    run.finish().expect(0, &["1 passed"]);
    assert_eq!(alive.read(&mut [0]).unwrap(), 0);
    Ok(())
}

fn hang_up() -> Result<(), &'static str> {
    let ignores_hang_ups = |process: &str| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:")).unwrap();
        u64::from_str_radix(mask.trim(), 16).unwrap() & 1 == 1
    };
    let run = Waiting::start("nohup", "", "", "waits");
    assert!(ignores_hang_ups(&run.harness.id().to_string()));
    run.signal("HUP");
    run.finish().expect(0, &["1 passed"]);
    if ignores_hang_ups("self") {
        return Err("these tests themselves run under nohup");
    }
    Waiting::start("", "", "", "waits").end_by("HUP");
    Ok(())
}

fn pause() -> Result<(), &'static str> {
    let runs = ["waits", "waits-and-fails"].map(|kind| {
        let run = Waiting::start("", "--timeout 3", "", kind);
        run.signal("STOP");
        run
    });
    // The pause is what is tested, and must outlast the time limit.
    std::thread::sleep(Duration::from_millis(3_200));
    runs.iter().for_each(|run| run.signal("CONT"));
    let [unharmed, harmed] = runs.map(Waiting::finish);
    unharmed.expect(0, &["1 passed"]);
    harmed.expect(2, &["the harness was paused", "the lease has expired"]);
    Ok(())
}

fn private_folders() -> Result<(), &'static str> {
    let mode = |folder: &Path| folder.metadata().unwrap().permissions().mode() & 0o777;
    let run = Waiting::start("", "--rule log.places --rule log.empty-commit", "", "waits");
    let (place, parent) = (run.place(), run.rig.path("").canonicalize().unwrap());
    let modes: Vec<_> = place.ancestors().take_while(|it| *it != parent).map(mode).collect();
    assert!(modes.len() >= 3 && modes.iter().all(|mode| *mode == 0o700), "{modes:?}");
    assert_eq!(run.rig.scratch_folders(), 1);
    run.finish().expect(0, &["3 passed"]);

    sessionproof_faults::available().map_err(|_| "there is no recorder here")?;
    let rig = Rig::new();
    let ran = rig.run("run --rule power.commit broken/commit-not-synced");
    let (_, rest) = ran.expect(1, &[]).text.split_once("as the crash left it: ").unwrap();
    assert_eq!(mode(Path::new(rest.lines().next().unwrap())), 0o700);
    Ok(())
}

fn killed_run() -> Result<(), &'static str> {
    let root_of = |run: &Waiting| {
        let is_root = |it: &&Path| {
            it.file_name().is_some_and(|it| it.to_string_lossy().starts_with("sessionproof-"))
        };
        run.place().ancestors().find(is_root).unwrap().to_owned()
    };
    let memory = tempfile::tempdir_in("/dev/shm").map_err(|_| "there is no /dev/shm")?;
    let launcher = format!("env TMPDIR='{}'", memory.path().display());
    let alive = Waiting::start(&launcher, "", "", "waits");
    let mut killed = Waiting::start(&launcher, "", "exec 3>alive", "waits");
    let mut orphan = File::open(killed.rig.path("alive")).unwrap();
    let dead_root = root_of(&killed);
    killed.signal("KILL");
    killed.harness.wait().unwrap();
    // Its adapter ends once it finds that nobody listens.
    drop(killed.gate);
    assert_eq!(orphan.read(&mut [0]).unwrap(), 0);
    assert!(dead_root.is_dir());

    // A crash state that was kept, a link to a dead run's folder elsewhere, and another user's.
    let [kept, link, foreign] =
        ["kept", "link", "foreign"].map(|it| memory.path().join(format!("sessionproof-{it}")));
    let elsewhere = killed.rig.path("elsewhere");
    fs::create_dir(&kept).unwrap();
    for copy in [&elsewhere, &foreign] {
        assert!(Command::new("cp").arg("-a").args([&dead_root, copy]).status().unwrap().success());
    }
    std::os::unix::fs::symlink(&elsewhere, &link).unwrap();
    let is_foreign = std::os::unix::fs::chown(&foreign, Some(65534), None).is_ok();

    // It makes no folder there itself.
    let mut later = killed.rig.command("run memory --rule log.order");
    Ran::of(later.env("SESSIONPROOF_CRASH_DIR", memory.path())).expect(0, &[]);
    assert!(!dead_root.exists());
    assert!(root_of(&alive).is_dir() && kept.is_dir() && link.read_dir().unwrap().count() > 1);
    assert_eq!(foreign.exists(), is_foreign);
    alive.finish().expect(0, &["1 passed"]);
    Ok(())
}
