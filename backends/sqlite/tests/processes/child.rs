//! A process that runs one request a line, and answers `ok` or the error.

use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command};

use sessionproof::{Backend, Entry, Error, Place};
use sessionproof_sqlite::{JournalMode, Sqlite, Synchronous};

pub const VARIABLE: &str = "SESSIONPROOF_SQLITE_TEST_CHILD";
pub const SESSION: &str = "chat";

/// The backend for settings such as `wal_full`.
pub fn backend(settings: &str) -> Sqlite {
    let (mode, level) = match settings {
        "wal_full" => return Sqlite::new(),
        "wal_normal" => (JournalMode::Wal, Synchronous::Normal),
        "wal_off" => (JournalMode::Wal, Synchronous::Off),
        "delete_full" => (JournalMode::Delete, Synchronous::Full),
        "delete_extra" => (JournalMode::Delete, Synchronous::Extra),
        _ => panic!("unknown settings {settings}"),
    };
    Sqlite::new().journal_mode(mode).synchronous(level)
}

pub fn entry(id: &str) -> Entry {
    Entry::new(id, None, "message", format!("{:?}", id.repeat(700)))
}

pub fn command(settings: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env(VARIABLE, settings);
    command
}

pub fn serve() {
    let backend = backend(&env::var(VARIABLE).unwrap());
    let mut store = None;
    for line in io::stdin().lines().map(Result::unwrap) {
        let outcome = match (line.split_once(' ').unwrap_or((&line, "")), &mut store) {
            (("connect", _), Some(_)) => Ok(()),
            (("connect", dir), _) => backend.connect(&Place::new(dir, "")).map(|s| store = Some(s)),
            (("disconnect", _), _) => store.take().map_or(Ok(()), |mut store| store.disconnect()),
            (_, None) => Err(Error::io("not connected")),
            (("create", _), Some(store)) => store.create(SESSION).map(drop),
            ((_, id), Some(store)) => store.commit(SESSION, &[entry(id).into()]).map(drop),
        };
        println!("{}", outcome.map_or_else(|error| error.to_string(), |()| "ok".into()));
    }
}

/// The parent's ends of a child's pipes.
pub struct Pipes(ChildStdin, BufReader<ChildStdout>);

impl Pipes {
    pub fn new(stdin: ChildStdin, stdout: ChildStdout) -> Self {
        Self(stdin, BufReader::new(stdout))
    }

    pub fn send(&mut self, request: &str) {
        writeln!(self.0, "{request}").unwrap();
    }

    pub fn reply(&mut self) -> String {
        (&mut self.1).lines().next().expect("the child ended").unwrap()
    }
}
