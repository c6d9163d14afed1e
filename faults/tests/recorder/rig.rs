use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{ChildStdin, ChildStdout, Command},
    time::Duration,
};

use sessionproof_faults::{Recorder, Recording, SpawnError, Traced};
use tempfile::TempDir;

pub type Tests = &'static [(&'static str, fn())];

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: crate::rig::Tests = &[$((stringify!($test), $test)),*];
    };
}
pub(crate) use tests;

/// A traced child, recording in a folder that has room beside it.
pub struct Rig {
    pub recorder: Recorder,
    stdin: ChildStdin,
    replies: Lines<BufReader<ChildStdout>>,
    parent: TempDir,
}

impl Rig {
    pub fn new() -> Self {
        Self::started_by(Recorder::spawn)
    }

    pub fn started_by(spawn: fn(Command) -> Result<Traced, SpawnError>) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.env(crate::child::VARIABLE, "1");
        let Traced { recorder, stdin, stdout, .. } = spawn(command).unwrap();
        let mut rig = Self {
            recorder,
            stdin,
            replies: BufReader::new(stdout).lines(),
            parent: TempDir::new().unwrap(),
        };
        rig.begin_afresh();
        rig
    }

    pub fn begin_afresh(&mut self) {
        self.parent = TempDir::new().unwrap();
        std::fs::create_dir(self.folder()).unwrap();
        assert_eq!(self.ask(&format!("cd {}", self.folder().display())), 0);
        self.recorder.begin(self.folder()).unwrap();
    }

    pub fn folder(&self) -> std::path::PathBuf {
        self.parent.path().join("store")
    }

    pub fn send(&mut self, line: &str) {
        writeln!(self.stdin, "{line}").unwrap();
    }

    pub fn reply(&mut self) -> i32 {
        self.replies.next().unwrap().unwrap().parse().unwrap()
    }

    pub fn ask(&mut self, line: &str) -> i32 {
        self.send(line);
        self.reply()
    }

    #[track_caller]
    pub fn run(&mut self, lines: &[&str]) {
        for line in lines {
            let result = self.ask(line);
            assert!(result >= 0, "{line}: {result}");
        }
    }

    pub fn create(&mut self, slot: usize, path: &str, flags: i32) {
        self.run(&[&format!("open {slot} {path} {}", libc::O_CREAT | flags)]);
    }
}

pub fn timeline(recording: &Recording) -> Vec<String> {
    recording.events().iter().map(ToString::to_string).collect()
}
