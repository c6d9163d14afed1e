//! Threads, child processes, and the life of a traced process.

use std::{
    fs, io::ErrorKind, os::unix::process::CommandExt, path::Path, process::Command, thread,
    time::Duration,
};

use sessionproof_faults::{NotMeasured, Recorder, SpawnError};

use crate::rig::{PATIENCE, Rig, tests, timeline};

tests![
    racing_threads_and_children_replay_in_their_real_order,
    a_blocked_pipe_write_stalls_nothing,
    the_exit_status_is_reported_and_other_children_are_left_alone,
    a_missing_program_is_an_io_error,
    dropping_the_recorder_leaves_nothing_running,
    tracers_do_not_nest,
    denied_ptrace_is_the_reason_given,
    a_denied_read_of_memory_is_the_machines_trouble,
    recorders_in_parallel_threads_keep_apart,
];

fn racing_threads_and_children_replay_in_their_real_order() {
    let mut rig = Rig::new();
    rig.create(0, "log", libc::O_APPEND);
    rig.send("&sh exec >>log; for i in 1 2 3 4 5 6 7 8; do /bin/echo $i & done; wait");
    for thread in 0..100 {
        rig.send(&format!("&write 0 {thread},"));
    }
    assert!((0..=100).all(|_| rig.reply() >= 0));
    assert_eq!(rig.recorder.finish().unwrap().calls().count(), 1 + 8 + 100);
}

fn a_blocked_pipe_write_stalls_nothing() {
    let mut rig = Rig::new();
    rig.run(&["&block", "openat2 0 a", "write 0 x", "fsync a"]);
    assert_eq!(rig.recorder.finish().unwrap().calls().count(), 3);
}

fn the_exit_status_is_reported_and_other_children_are_left_alone() {
    let mut other = Command::new("sh").args(["-c", "exit 5"]).spawn().unwrap();
    let mut rig = Rig::new();
    assert_eq!(rig.recorder.wait(Duration::ZERO), None);
    rig.send("exit 3");
    assert_eq!(rig.recorder.wait(PATIENCE).unwrap().code(), Some(3));
    drop(rig);
    assert_eq!(other.wait().unwrap().code(), Some(5));
}

fn a_missing_program_is_an_io_error() {
    let mut no_folder = Command::new("sh");
    no_folder.current_dir("/no/such/folder");
    for command in [Command::new("/no/such/program"), no_folder] {
        assert!(
            matches!(Recorder::spawn(command), Err(SpawnError::Io(error)) if error.kind() == ErrorKind::NotFound)
        );
    }
}

fn dropping_the_recorder_leaves_nothing_running() {
    let mut rig = Rig::new();
    rig.run(&["sh setsid sleep 600 & echo $! > pid"]);
    let daemon = fs::read_to_string(rig.folder().join("pid")).unwrap();
    let leader = rig.recorder.pid();
    drop(rig);
    assert!(!Path::new(&format!("/proc/{leader}")).exists());
    // An orphan stays a zombie until init gets to it.
    let stat = fs::read_to_string(format!("/proc/{}/stat", daemon.trim()));
    assert!(stat.is_err() || stat.is_ok_and(|stat| stat.contains(") Z") || stat.contains(") X")));
}

fn tracers_do_not_nest() {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg("--list");
    let traced = Recorder::spawn(command).unwrap();
    let said = std::io::read_to_string(traced.stderr).unwrap();
    assert!(said.starts_with("this process is already traced"), "{said}");
}

/// Makes one system call fail for this thread, and for all that it starts.
fn deny(number: libc::c_long) -> std::io::Result<()> {
    let op = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let filter = [
        op(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        op(libc::BPF_JMP | libc::BPF_JEQ, number as u32, 1),
        op(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
        op(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog { len: 4, filter: filter.as_ptr().cast_mut() };
    // SAFETY: the kernel only reads `program`, which describes `filter`.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize);
        libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &raw const program);
    }
    Ok(())
}

fn a_denied_read_of_memory_is_the_machines_trouble() {
    let finished = thread::spawn(|| {
        deny(libc::SYS_process_vm_readv).unwrap();
        let mut rig = Rig::new();
        rig.run(&["openat2 0 a", "write 0 x"]);
        rig.recorder.finish().unwrap_err()
    });
    let problem = finished.join().unwrap();
    assert!(
        matches!(&problem, NotMeasured::Obstructed(it) if it.contains("process_vm_readv")),
        "{problem}"
    );
}

fn denied_ptrace_is_the_reason_given() {
    let mut command = Command::new(std::env::current_exe().unwrap());
    // SAFETY: the closure only makes system calls.
    unsafe { command.arg("--list").pre_exec(|| deny(libc::SYS_ptrace)) };
    let said = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(said.starts_with("ptrace is denied"), "{said}");
}

fn recorders_in_parallel_threads_keep_apart() {
    thread::scope(|scope| {
        for name in 0..8 {
            scope.spawn(move || {
                // The process must outlive the thread that started it.
                let mut rig = thread::spawn(Rig::new).join().unwrap();
                for _ in 0..5 {
                    rig.begin_afresh();
                    rig.run(&[&format!("sh echo > {name}")]);
                    let expected = [format!("create {name}"), format!("write {name} 1 byte at 0")];
                    assert_eq!(timeline(&rig.recorder.finish().unwrap()), expected);
                }
            });
        }
    });
}
