//! The only commands that the model asks for. Each is a script that counts its runs and prints a file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use super::sandbox::empty;

/// A held run waits at a named pipe, where it uses no processor time.
const SCRIPT: &str = r#"held=
[ -e "$0.hold" ] && mkfifo "$0.gate" 2>/dev/null && held=yes
echo >>"$0.runs"
[ -z "$held" ] || read -r _ <"$0.gate"
cat "$0.output"
echo >>"$0.done"
"#;

pub(super) struct Toolbox {
    folder: PathBuf,
    /// A pipe keeps its line only while it is open.
    gates: Vec<File>,
}

impl Toolbox {
    /// Removes the commands of an earlier trial.
    pub fn new(folder: PathBuf) -> io::Result<Self> {
        empty(&folder)?;
        Ok(Self { folder, gates: Vec::new() })
    }

    fn file(&self, name: &str, extension: &str) -> PathBuf {
        self.folder.join(name).with_extension(extension)
    }

    /// Gives its line for `sh`.
    pub fn add(&self, name: &str, output: &str, has_run: bool) -> io::Result<String> {
        let script = self.folder.join(name);
        fs::write(&script, SCRIPT)?;
        fs::write(self.file(name, "output"), format!("{output}\n"))?;
        fs::write(self.file(name, "runs"), if has_run { "\n" } else { "" })?;
        let path = script.to_string_lossy();
        Ok(format!("sh {}", shlex::try_quote(&path).map_err(io::Error::other)?))
    }

    /// Makes its first run wait, once it has had its effect.
    pub fn hold(&self, name: &str) -> io::Result<()> {
        fs::write(self.file(name, "hold"), "")
    }

    pub fn release(&mut self, name: &str) {
        // Either file may be missing: the command was not held, or has not started.
        let _ = fs::remove_file(self.file(name, "hold"));
        if let Ok(mut gate) = File::options().read(true).write(true).open(self.file(name, "gate")) {
            let _ = gate.write_all(b"\n");
            self.gates.push(gate);
        }
    }

    pub fn runs(&self, name: &str) -> u64 {
        self.file(name, "runs").metadata().map_or(0, |it| it.len())
    }

    pub fn has_finished(&self, name: &str) -> bool {
        self.file(name, "done").exists()
    }
}
