//! How to start a server: the user's command, or a preset.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io};

use super::clients::RowCounts;
use super::presets::{PRESETS, Preset, file_of};
use super::running::run_to_its_end;
use super::workspace::{Workspace, hand_over, instead_of_root};
use crate::harness::Folder;
use crate::secrets::SECRET_PREFIX;
use crate::wire::Launch;

const SECRETS: &str = "secrets";
const SIGTERM: i32 = 15;

pub(super) struct Recipe {
    pub workspace: Workspace,
    /// The limit for a start.
    pub timeout: Duration,
    /// What the preset had to do without on this machine.
    pub shortcoming: Option<&'static str>,
    preset: Option<&'static Preset>,
    /// The program and its arguments, with their placeholders.
    words: Vec<String>,
    password: String,
    /// What a new data folder holds.
    template: Option<Folder>,
}

impl Recipe {
    pub fn new(text: &str, timeout: Duration) -> Result<Self, String> {
        let words = shlex::split(text).ok_or("the server's command has an unclosed quote")?;
        if text.contains("{port}") {
            return Self::of(None, words, timeout).map_err(no_folder);
        }
        let preset = PRESETS.iter().find(|it| words.first().is_some_and(|name| name == it.name));
        let preset = preset.ok_or(
            "a server is postgres, redis, mongodb, or a command with {port} where its port goes",
        )?;
        let program = preset.find().ok_or_else(|| {
            format!("cannot find the program `{}`: install {}", preset.programs[0], preset.install)
        })?;
        let own = preset.arguments.split_whitespace().map(str::to_owned);
        let words =
            [program.display().to_string()].into_iter().chain(own).chain(words[1..].to_vec());
        let mut recipe = Self::of(Some(preset), words.collect(), timeout).map_err(no_folder)?;
        if let Some(initialiser) = &preset.initialiser {
            let program = recipe.beside_the_server(initialiser.program).map_err(no_folder)?;
            let with =
                |more| recipe.initialise(&program, &format!("{} {more}", initialiser.arguments));
            let (plainest, shortcoming) = initialiser.last_resort;
            let template = initialiser.choices.iter().find_map(|it| with(it).ok());
            let shortcoming = template.is_none().then_some(shortcoming);
            let template = template.map_or_else(|| with(&plainest), Ok);
            recipe.shortcoming = shortcoming;
            recipe.template = Some(template.map_err(|it| format!("{it}{}", recipe.advice()))?);
        }
        Ok(recipe)
    }

    fn of(
        preset: Option<&'static Preset>,
        words: Vec<String>,
        timeout: Duration,
    ) -> io::Result<Self> {
        let accounts = preset.map(|it| it.accounts).filter(|it| !it.is_empty());
        let workspace = Workspace::new(accounts.and_then(instead_of_root))?;
        let mut password = String::new();
        if let Some(preset) = preset {
            let mut random = [0; 16];
            getrandom::fill(&mut random)?;
            password = format!("{SECRET_PREFIX}{:032x}", u128::from_ne_bytes(random));
            workspace.write(SECRETS, &preset.secrets.replace("{password}", &password))?;
        }
        Ok(Self { workspace, timeout, shortcoming: None, preset, words, password, template: None })
    }

    fn beside_the_server(&self, program: &str) -> io::Result<PathBuf> {
        Ok(fs::canonicalize(&self.words[0])?.with_file_name(file_of(program)))
    }

    fn initialise(&self, program: &Path, arguments: &str) -> Result<Folder, String> {
        let folder = self.workspace.path_for_a_copy();
        let mut words = vec![program.display().to_string()];
        words.extend(arguments.split_whitespace().map(|it| self.expanded(it, &folder, 0)));
        run_to_its_end(&self.launch(&words), self.timeout.max(crate::wire::LATER_START_UP))?;
        let template = Folder::read(&folder).map_err(no_folder)?;
        fs::remove_dir_all(folder).map_err(no_folder)?;
        Ok(template)
    }

    /// Makes a data folder that no server has run on.
    pub fn fill(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir(folder)?;
        self.template.iter().try_for_each(|template| template.write(folder))?;
        hand_over(folder, self.workspace.user)
    }

    /// The program and its arguments, for a server on this folder and port.
    pub fn words(&self, folder: &Path, port: u16) -> Vec<String> {
        self.words.iter().map(|word| self.expanded(word, folder, port)).collect()
    }

    fn expanded(&self, word: &str, folder: &Path, port: u16) -> String {
        word.replace("{port}", &port.to_string())
            .replace("{secrets}", &self.workspace.on_disk().join(SECRETS).to_string_lossy())
            .replace("{dir}", &folder.to_string_lossy())
    }

    pub fn launch(&self, words: &[String]) -> Launch {
        let mut command = Command::new(words.first().map_or("", String::as_str));
        command.args(words.iter().skip(1));
        if self.preset.is_some() {
            // Another user may not be able to enter this process's own folder.
            command.current_dir(self.workspace.on_disk());
            let is_setting = |name: &std::ffi::OsString| name.as_encoded_bytes().starts_with(b"PG");
            for (name, _) in env::vars_os().filter(|(name, _)| is_setting(name)) {
                command.env_remove(name);
            }
        }
        Launch::from(&command).run_as(self.workspace.user)
    }

    pub fn stale_file(&self, folder: &Path) -> Option<PathBuf> {
        Some(folder.join(self.preset?.stale_file?))
    }

    pub fn stop_signal(&self) -> Option<i32> {
        self.preset.map_or(Some(SIGTERM), |preset| preset.stop_signal)
    }

    /// Whether a server whose port is open can answer, if there is a way to tell.
    pub fn is_ready(&self, folder: &Path, address: SocketAddr) -> Option<bool> {
        Some((self.preset?.is_ready)(folder, address, &self.password))
    }

    pub fn url(&self, port: u16) -> Option<String> {
        let url = self.preset?.url.replace("{port}", &port.to_string());
        Some(url.replace("{password}", &self.password))
    }

    pub fn is_a_preset(&self) -> bool {
        self.preset.is_some()
    }

    pub fn count_rows(&self, address: SocketAddr) -> io::Result<RowCounts> {
        let count = self.preset.ok_or(io::ErrorKind::Unsupported)?.count_rows;
        count(&fs::canonicalize(&self.words[0])?, address, &self.password)
    }

    pub fn checksums_its_log(&self) -> bool {
        self.preset.is_some_and(|preset| preset.checksums_its_log)
    }

    /// A line to end the message of a server that did not start.
    pub fn advice(&self) -> String {
        match self.preset {
            Some(it) => {
                format!("\nCheck the arguments after `{}`, or install {}.", it.name, it.install)
            }
            None => "\nInstall the server if it is missing. Its command must stay in the \
                     foreground, and listen on 127.0.0.1 at {port}."
                .to_owned(),
        }
    }
}

fn no_folder(cause: io::Error) -> String {
    format!("cannot prepare the server's folder: {cause}")
}
