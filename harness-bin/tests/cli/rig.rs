use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const BIN: &str = env!("CARGO_BIN_EXE_sessionproof");

/// A working folder that is also the run's temporary folder.
pub struct Rig(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    /// Stdout and then stderr.
    pub text: String,
}

impl Rig {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(BIN);
        command.args(shlex::split(words).unwrap()).current_dir(self.0.path());
        command.env("TMPDIR", self.0.path()).env_remove("SESSIONPROOF_POSTGRES_URL");
        command
    }

    pub fn run(&self, words: &str) -> Ran {
        Ran::of(&mut self.command(words))
    }

    /// Each rule's id and outcome, for the first backend of a JSON report.
    pub fn outcomes(&self, report: &str) -> Vec<String> {
        let report: Value = serde_json::from_str(&self.read(report)).unwrap();
        let results = report["backends"][0]["results"].as_array().unwrap();
        let line = |it: &Value| {
            format!("{} {}", it["rule"].as_str().unwrap(), it["outcome"].as_str().unwrap())
        };
        results.iter().map(line).collect()
    }

    pub fn scratch_folders(&self) -> usize {
        let names = std::fs::read_dir(self.0.path()).unwrap().map(|it| it.unwrap().file_name());
        names.filter(|name| name.to_string_lossy().starts_with("sessionproof-")).count()
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        Self { status: output.status.code().unwrap(), text }
    }

    #[track_caller]
    pub fn expect(&self, status: i32, phrases: &[&str]) -> &Self {
        assert_eq!(self.status, status, "{}", self.text);
        for phrase in phrases {
            assert!(self.text.contains(phrase), "no {phrase:?} in:\n{}", self.text);
        }
        self
    }
}
