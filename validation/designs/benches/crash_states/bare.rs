//! The work of `power.commit` with no harness around it: no model, no history, one thread.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use anyhow::Result;
use sessionproof::{Backend, Entry, Place, SessionRepo};
use sessionproof_faults::{CrashState, Crashes, DiskModel, Recorder, Traced};
use sessionproof_sqlite::Sqlite;
use tempfile::TempDir;

const SESSIONS: [&str; 3] = ["s0", "s1", "s2"];

fn scratch() -> Result<TempDir> {
    Ok(tempfile::tempdir_in("/dev/shm")?)
}

fn commit(repo: &mut dyn SessionRepo, session: &str, id: &str, bytes: usize) -> Result<()> {
    let entry = Entry::new(id, None, "message", format!("\"{}\"", "x".repeat(bytes)));
    Ok(repo.commit(session, &[entry.into()]).map(drop)?)
}

/// The child's side: the commits that are recorded, once a line on stdin names the folder.
pub fn work() -> Result<()> {
    for folder in std::io::stdin().lines() {
        let mut repo = Sqlite::new().connect(&Place::new(folder?, ""))?;
        for (session, id, bytes) in [("s1", "e3", 700), ("s2", "e1", 20), ("s1", "e4", 20)] {
            commit(&mut *repo, session, id, bytes)?;
        }
        drop(repo);
        println!("done");
    }
    Ok(())
}

/// About `count` states, spread over the whole recording.
pub fn states(count: usize) -> Result<Vec<CrashState>> {
    let folder = scratch()?;
    let mut repo = Sqlite::new().connect(&Place::new(folder.path(), ""))?;
    SESSIONS.iter().try_for_each(|session| repo.create(session).map(drop))?;
    for (session, id, bytes) in [("s0", "b1", 20), ("s1", "e1", 300), ("s1", "e2", 300)] {
        commit(&mut *repo, session, id, bytes)?;
    }
    drop(repo);

    let Traced { recorder, mut stdin, stdout, .. } = Recorder::spawn(crate::this_program("work")?)?;
    recorder.begin(&folder)?;
    writeln!(stdin, "{}", folder.path().display())?;
    BufReader::new(stdout).read_line(&mut String::new())?;
    let all: Vec<_> =
        recorder.finish()?.states(Crashes::power(DiskModel::Posix).samples(32)).collect();
    let stride = (all.len() / count).max(1);
    Ok(all.into_iter().step_by(stride).collect())
}

/// Builds the state, reads it, commits to it, reopens it, and reads it again.
pub fn check(backend: &dyn Backend, state: &CrashState) -> Result<()> {
    let folder = scratch()?;
    state.build(&folder)?;
    let mut repo = read_all(backend, folder.path())?;
    for session in ["s1", "s2"] {
        commit(&mut *repo, session, "next", 20)?;
    }
    repo.disconnect()?;
    drop(repo);
    Ok(read_all(backend, folder.path())?.disconnect()?)
}

fn read_all(backend: &dyn Backend, folder: &Path) -> Result<Box<dyn SessionRepo>> {
    let mut repo = backend.connect(&Place::new(folder, ""))?;
    for session in SESSIONS {
        repo.entries(session)?;
        repo.open(session)?;
    }
    repo.list()?;
    Ok(repo)
}
