//! What `run`, `host` and `bench` are pointed at.

use std::ffi::OsString;
use std::process::Command;

use crate::backends::Server;

#[derive(clap::Args)]
pub struct Subjects {
    /// memory, jsonl, sqlite, postgres or write-behind [default: the first three]
    #[arg(value_name = "BACKEND")]
    backends: Vec<String>,
    /// The command that starts an adapter
    #[arg(last = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    pub server: Server,
}

impl Subjects {
    /// The built-in backends that were named, or the default ones if nothing was.
    pub fn names(&self, defaults: &[&str]) -> Vec<String> {
        if self.backends.is_empty() && self.command.is_empty() {
            defaults.iter().copied().map(String::from).collect()
        } else {
            self.backends.clone()
        }
    }

    pub fn adapter(&self) -> Option<Command> {
        let (program, arguments) = self.command.split_first()?;
        let mut command = Command::new(program);
        command.args(arguments);
        Some(command)
    }

    /// For each backend and then the adapter, the words that select it alone.
    pub fn words(&self, defaults: &[&str]) -> Vec<Vec<String>> {
        let command = self.command.iter().map(|word| word.to_string_lossy().into());
        let adapter =
            self.adapter().map(|_| ["--".to_owned()].into_iter().chain(command).collect());
        self.names(defaults).into_iter().map(|name| vec![name]).chain(adapter).collect()
    }
}
