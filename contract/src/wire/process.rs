//! Starting and ending an adapter's process.

use std::ffi::OsString;
use std::io::{self, Read};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::protocol::DIAGNOSE;
use crate::Error;
use crate::cleanup::{Adopted, Cleanup};
use crate::machine::Stopwatch;
use crate::store::Breakdown;
use crate::sync::Locked;

/// A command that can be started many times.
#[derive(Clone)]
pub(crate) struct Launch {
    program: OsString,
    args: Vec<OsString>,
    env: Vec<(OsString, Option<OsString>)>,
    dir: Option<std::path::PathBuf>,
    /// A user id and a group id.
    #[cfg_attr(
        not(unix),
        expect(dead_code, reason = "only Unix can start a process as another user")
    )]
    user: Option<(u32, u32)>,
    /// What ends each process that it has started. Its clones share them.
    killers: Arc<Adopted>,
}

impl From<&Command> for Launch {
    fn from(command: &Command) -> Self {
        crate::secrets::remember_those_of(command);
        Self {
            program: command.get_program().into(),
            args: command.get_args().map(Into::into).collect(),
            env: command
                .get_envs()
                .map(|(key, value)| (key.into(), value.map(Into::into)))
                .collect(),
            dir: command.get_current_dir().map(Into::into),
            user: None,
            killers: Arc::default(),
        }
    }
}

impl Launch {
    pub fn run_as(self, user: Option<(u32, u32)>) -> Self {
        Self { user, ..self }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(&self.args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        for (key, value) in &self.env {
            match value {
                Some(value) => command.env(key, value),
                None => command.env_remove(key),
            };
        }
        if let Some(dir) = &self.dir {
            command.current_dir(dir);
        }
        #[cfg(unix)]
        if let Some((user, group)) = self.user {
            use std::os::unix::process::CommandExt;
            command.uid(user).gid(group);
        }
        command
    }

    /// The same command, asked for what only a failure needs: source lines and versions.
    pub fn diagnosing(&self) -> Self {
        let mut launch = self.clone();
        launch.env.push((DIAGNOSE.into(), Some("1".into())));
        launch
    }

    /// The program and its arguments.
    pub fn words(&self) -> Vec<String> {
        let words = [&self.program].into_iter().chain(&self.args);
        words.map(|word| word.to_string_lossy().into_owned()).collect()
    }

    pub fn cannot_start(&self, cause: impl std::fmt::Display) -> Error {
        Error::broken(
            Breakdown::NotStarted,
            format!("cannot start `{}`: {cause}", self.program.display()),
        )
    }

    pub fn spawn(&self) -> io::Result<Spawned> {
        Spawned::start(self.command()).map(|it| self.own(it))
    }

    /// Counts a process among those that it has started.
    pub fn own(&self, spawned: Spawned) -> Spawned {
        self.killers.add(&spawned.killer);
        spawned
    }

    /// Ends its processes, even those that an abandoned rule still waits for.
    pub fn end_all(&self) {
        self.killers.run_all();
    }
}

/// A running process, plain or traced.
pub(crate) trait Process: Send + Sync {
    /// The process, or an ancestor of it that was started for it alone.
    fn id(&self) -> u32;

    /// How it ended, if it does within the time.
    fn status(&self, limit: Duration) -> Option<ExitStatus>;

    /// The same, in words.
    fn wait(&self, limit: Duration) -> Option<String> {
        self.status(limit).map(|status| status.to_string())
    }

    /// Ends it and all that it started, and waits for that.
    fn kill(&self);

    /// Sends it a signal, and says whether that could be tried.
    fn signal(&self, number: i32) -> bool;

    /// Sends its group the signal of Ctrl-C, and says whether that could be tried.
    #[cfg(feature = "agent")]
    fn interrupt(&self) -> bool {
        #[cfg(unix)]
        if let Some(group) = rustix::process::Pid::from_raw(self.id().cast_signed())
            && self.status(Duration::ZERO).is_none()
        {
            return rustix::process::kill_process_group(group, rustix::process::Signal::INT)
                .is_ok();
        }
        false
    }
}

/// The process must not have been reaped, or its id may be a stranger's.
pub(super) fn send_signal(process: u32, number: i32) -> bool {
    #[cfg(unix)]
    if let Some(process) = rustix::process::Pid::from_raw(process.cast_signed())
        && let Some(signal) = rustix::process::Signal::from_named_raw(number)
    {
        return rustix::process::kill_process(process, signal).is_ok();
    }
    let _ = (process, number);
    false
}

/// A process that was just started, and its pipes.
pub(crate) struct Spawned {
    pub process: Arc<dyn Process>,
    pub killer: Cleanup,
    pub stdin: ChildStdin,
    pub stdout: Box<dyn Read + Send>,
    pub stderr: Box<dyn Read + Send>,
}

impl Spawned {
    /// Starts a command whose three streams are piped.
    pub fn start(mut command: Command) -> io::Result<Self> {
        let no_pipes = || io::Error::other("the process has no pipes");
        #[cfg(target_os = "linux")]
        if sessionproof_faults::ProcessTree::is_available() {
            let mut tree = sessionproof_faults::ProcessTree::spawn(command)?;
            let (stdin, stdout, stderr) = tree.take_pipes().ok_or_else(no_pipes)?;
            return Ok(Self::new(Arc::new(Mutex::new(tree)), stdin, stdout, stderr));
        }
        // Elsewhere, a group of its own lets one signal end what most wrapper scripts start.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn()?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(no_pipes());
        };
        let process = Arc::new(Group { child: Mutex::new(child), killed: std::sync::Once::new() });
        Ok(Self::new(process, stdin, stdout, stderr))
    }

    pub fn new(
        process: Arc<dyn Process>,
        stdin: ChildStdin,
        stdout: impl Read + Send + 'static,
        stderr: impl Read + Send + 'static,
    ) -> Self {
        let doomed = Arc::clone(&process);
        Self {
            process,
            killer: Cleanup::new(move || doomed.kill()),
            stdin,
            stdout: Box::new(stdout),
            stderr: Box::new(stderr),
        }
    }
}

/// How a process ended, if it does within the time.
fn await_exit(limit: Duration, status: impl Fn() -> Option<ExitStatus>) -> Option<ExitStatus> {
    let stopwatch = Stopwatch::start();
    loop {
        match status() {
            None if stopwatch.elapsed() < limit => std::thread::sleep(Duration::from_millis(2)),
            status => return status,
        }
    }
}

#[cfg(target_os = "linux")]
impl Process for Mutex<sessionproof_faults::ProcessTree> {
    fn id(&self) -> u32 {
        self.locked().id()
    }

    fn status(&self, limit: Duration) -> Option<ExitStatus> {
        await_exit(limit, || self.locked().try_wait())
    }

    fn kill(&self) {
        self.locked().kill();
    }

    fn signal(&self, number: i32) -> bool {
        self.locked().signal(number);
        true
    }

    #[cfg(feature = "agent")]
    fn interrupt(&self) -> bool {
        self.locked().interrupt();
        true
    }
}

/// A process and its process group.
struct Group {
    child: Mutex<Child>,
    /// Once the group is gone, its id may be given to a stranger.
    killed: std::sync::Once,
}

impl Process for Group {
    fn id(&self) -> u32 {
        self.child.locked().id()
    }

    fn status(&self, limit: Duration) -> Option<ExitStatus> {
        await_exit(limit, || self.child.locked().try_wait().ok()?)
    }

    fn signal(&self, number: i32) -> bool {
        let mut child = self.child.locked();
        matches!(child.try_wait(), Ok(None)) && send_signal(child.id(), number)
    }

    fn kill(&self) {
        self.killed.call_once(|| {
            let mut child = self.child.locked();
            // Each of these fails only if the process has already ended.
            #[cfg(unix)]
            let _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&child),
                rustix::process::Signal::KILL,
            );
            let _ = child.kill();
            let _ = child.wait();
        });
    }
}
