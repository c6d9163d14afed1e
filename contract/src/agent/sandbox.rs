//! All that a program is given: private folders, a bare environment, and a network with the model alone.

use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, SystemTime};
use std::{env, fs, io};

use sessionproof_model_server::{Exchange, Server};
use walkdir::WalkDir;

use super::program::{Entry, Program, expand};
use crate::harness::{Depth, Folder, Scratch};

/// With `PATH`, the only variables that a program inherits. The last four are for Windows.
const INHERITED: [&str; 8] =
    ["LANG", "LC_ALL", "LC_CTYPE", "TZ", "SystemRoot", "SystemDrive", "ComSpec", "PATHEXT"];
/// How long ago a kill is made to seem, as for a crash state.
const DOWNTIME: Duration = Duration::from_secs(3600);

type Confine = Box<dyn Fn(&mut Command) + Send>;

/// Its folders stay at one path, since programs store absolute paths.
pub(super) struct Sandbox {
    pub server: Server,
    pub exchanges: Receiver<Exchange>,
    /// Why the program has the machine's network, if it has.
    pub open_network: Option<String>,
    confine: Confine,
    node_cache: PathBuf,
    scratch: Scratch,
}

/// A copy of the home and working folders.
pub(super) struct Snapshot {
    folder: Folder,
    links: Vec<(PathBuf, PathBuf)>,
}

impl Sandbox {
    /// Node keeps compiled code in `node_cache`, which makes every later start faster.
    pub fn new(node_cache: &Path) -> io::Result<Self> {
        let (confine, listener, open_network) = match private_network() {
            Ok((confine, listener)) => (confine, listener, None),
            Err(cause) => {
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
                (Box::new(|_: &mut Command| ()) as Confine, listener, Some(cause.to_string()))
            }
        };
        let (sender, exchanges) = mpsc::channel();
        let server = Server::start_on(listener, move |exchange| drop(sender.send(exchange)))?;
        let scratch = Scratch::new(&env::temp_dir(), Depth::Shallow, |_| ())?;
        let node_cache = node_cache.to_owned();
        Ok(Self { server, exchanges, open_network, confine, node_cache, scratch })
    }

    /// It holds `home` and `work`, and is what a crash or damage strikes.
    pub fn folder(&self) -> &Path {
        &self.scratch.place.dir
    }

    /// A folder beside that one.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.scratch.root.join(name)
    }

    /// Leaves empty folders, and no request of an earlier turn.
    pub fn clear(&self) -> io::Result<()> {
        self.clear_all_but_the_folder()?;
        empty(self.folder())?;
        ["home", "work"].iter().try_for_each(|name| fs::create_dir(self.folder().join(name)))
    }

    pub fn clear_all_but_the_folder(&self) -> io::Result<()> {
        self.exchanges.try_iter().for_each(drop);
        self.server.take_unserved();
        empty(&self.beside("tmp"))
    }

    /// Writes the program's `[files]`.
    pub fn furnish(&self, program: &Program, session: &str) -> io::Result<()> {
        program.files.iter().try_for_each(|(path, text)| {
            let path = self.folder().join("home").join(path);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, self.expand(text, program, session, &[]))
        })
    }

    pub fn snapshot(&self) -> io::Result<Snapshot> {
        let items = WalkDir::new(self.folder()).into_iter().flatten();
        let links = items.filter(|it| it.path_is_symlink()).map(|it| it.into_path());
        let links = links.map(|link| Ok((link.read_link()?, link))).collect::<io::Result<_>>()?;
        Ok(Snapshot { folder: Folder::read(self.folder())?, links })
    }

    pub fn restore(&self, snapshot: &Snapshot) -> io::Result<()> {
        self.clear_all_but_the_folder()?;
        empty(self.folder())?;
        snapshot.folder.write(self.folder())?;
        snapshot.links.iter().try_for_each(|(target, link)| symlink(target, link))
    }

    /// Makes every file older, so that a lock which expires by age has done so.
    pub fn let_time_pass(&self) {
        let items = [self.folder(), &self.beside("tmp")].map(WalkDir::new).into_iter().flatten();
        for item in items.flatten().filter(|it| it.file_type().is_file() || it.file_type().is_dir())
        {
            // What cannot be opened or dated stays as it is.
            let _ = fs::File::open(item.path()).and_then(|file| {
                let modified = file.metadata()?.modified().unwrap_or_else(|_| SystemTime::now());
                file.set_modified(modified - DOWNTIME)
            });
        }
    }

    /// Replaces the placeholders that are known here, and those of `more`.
    pub fn expand(
        &self,
        text: &str,
        program: &Program,
        session: &str,
        more: &[(&str, &str)],
    ) -> String {
        let [home, work] = ["home", "work"].map(|it| self.folder().join(it).display().to_string());
        let (model, here) = (self.server.url(), program.here.display().to_string());
        let known = [
            ("model", &*model),
            ("home", &home),
            ("work", &work),
            ("session", session),
            ("here", &here),
        ];
        expand(text, &[&known, more].concat())
    }

    /// The command of one turn. With `gated`, it waits for a line on its input before it runs.
    pub fn command(
        &self,
        program: &Program,
        entry: Entry,
        session: &str,
        prompt: &str,
        gated: bool,
    ) -> io::Result<Command> {
        let expanded = |text: &String| self.expand(text, program, session, &[("prompt", prompt)]);
        let mut words: Vec<OsString> =
            program.words(entry).iter().map(|it| expanded(it).into()).collect();
        // The program runs in another folder than the one that the user's paths start from.
        if Path::new(&words[0]).components().nth(1).is_some() {
            words[0] = std::path::absolute(&words[0])?.into();
        }
        let search_path = env::var_os("PATH").unwrap_or_default();
        let search_path = env::split_paths(&search_path).flat_map(std::path::absolute);
        if gated {
            words.splice(..0, ["/bin/sh", "-c", r#"read -r _ && exec "$@""#, "sh"].map(Into::into));
        }
        let (home, work, tmp) =
            (self.folder().join("home"), self.folder().join("work"), self.beside("tmp"));
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&work).env_clear();
        command.envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command.env("PATH", env::join_paths(search_path).map_err(io::Error::other)?);
        command.envs([("HOME", &home), ("PWD", &work), ("TMPDIR", &tmp)]);
        if cfg!(windows) {
            command.envs(["USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|name| (name, &home)));
            command.envs([("TEMP", &tmp), ("TMP", &tmp)]);
        }
        command.envs([("TERM", "dumb"), ("NO_COLOR", "1"), ("DO_NOT_TRACK", "1")]);
        command.env("NODE_COMPILE_CACHE", &self.node_cache);
        command.envs(program.env.iter().map(|(name, value)| (name, expanded(value))));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        (self.confine)(&mut command);
        Ok(command)
    }
}

pub(super) fn empty(folder: &Path) -> io::Result<()> {
    crate::harness::remove_folder(folder);
    fs::create_dir(folder)
}

#[cfg(target_os = "linux")]
fn private_network() -> io::Result<(Confine, TcpListener)> {
    let (network, listener) = sessionproof_faults::PrivateNetwork::new()?;
    Ok((Box::new(move |command| network.confine(command)), listener))
}

#[cfg(not(target_os = "linux"))]
fn private_network() -> io::Result<(Confine, TcpListener)> {
    Err(io::Error::other("this is not Linux"))
}

fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_file(target, link);
}
