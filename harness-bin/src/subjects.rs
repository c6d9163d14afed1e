//! What `run`, `host` and `bench` are pointed at.

use std::ffi::OsString;
use std::path::PathBuf;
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

    /// The files that the adapter's command names, also inside a word such as the script of `sh -c`.
    pub fn files(&self) -> Vec<PathBuf> {
        let words = self.command.iter().filter_map(|word| word.to_str());
        let quoted = words.clone().flat_map(|word| shlex::split(word).unwrap_or_default());
        let parts =
            words.flat_map(|word| word.split(|c: char| c.is_whitespace() || "=;&|()".contains(c)));
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let programs = std::env::split_paths(&search_path)
            .filter_map(|folder| Some(folder.join(self.command.first()?)))
            .flat_map(|file| [file.with_added_extension(std::env::consts::EXE_EXTENSION), file]);
        let named = self.command.iter().map(PathBuf::from).chain(quoted.map(PathBuf::from));
        named.chain(parts.map(PathBuf::from)).chain(programs).filter(|it| it.is_file()).collect()
    }

    /// For each backend and then the adapter, the words that select it alone.
    pub fn words(&self, defaults: &[&str]) -> Vec<Vec<String>> {
        let command = self.command.iter().map(|word| word.to_string_lossy().into());
        let adapter =
            self.adapter().map(|_| ["--".to_owned()].into_iter().chain(command).collect());
        self.names(defaults).into_iter().map(|name| vec![name]).chain(adapter).collect()
    }
}
