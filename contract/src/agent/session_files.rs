//! Which of a program's files hold its session, whatever their format.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use sessionproof_faults::{Call, CallKind};

use super::ledger::{Kind, Ledger};

pub(super) type Contents = BTreeMap<PathBuf, Vec<u8>>;

/// A file that holds some of the session.
#[derive(Clone)]
pub(super) struct SessionFile {
    /// Relative to the sandbox's folder.
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// It holds a reply, which an index or a log of commands does not.
    pub is_main: bool,
}

/// The files in which the ledger's words can be read, the fullest first. If there are none, as with
/// compression, it is the largest file that the latest turn made or changed.
pub(super) fn find(
    ledger: &Ledger,
    before_the_latest_turn: &Contents,
    now: &Contents,
) -> Vec<SessionFile> {
    let mut files = Vec::new();
    for (path, bytes) in now.iter().filter(|(_, bytes)| bytes.contains_str(&ledger.salt)) {
        let held: Vec<_> = ledger.items.iter().filter(|it| bytes.contains_str(&it.word)).collect();
        let is_main = held.iter().any(|it| it.kind == Kind::Reply);
        files.push((held.len(), SessionFile { path: path.clone(), bytes: bytes.clone(), is_main }));
    }
    if !files.iter().any(|(_, it)| it.is_main) {
        let changed =
            now.iter().filter(|(path, bytes)| before_the_latest_turn.get(*path) != Some(bytes));
        if let Some((path, bytes)) = changed.max_by_key(|(_, bytes)| bytes.len()) {
            files.retain(|(_, it)| it.path != *path);
            files
                .push((0, SessionFile { path: path.clone(), bytes: bytes.clone(), is_main: true }));
        }
    }
    files.sort_by_key(|(held, it)| Reverse((it.is_main, *held)));
    files.into_iter().map(|(_, file)| file).collect()
}

/// SQLite's journals belong to their database.
pub(super) fn database_of(path: &Path) -> Option<PathBuf> {
    let path = path.to_str()?;
    ["-wal", "-journal"].iter().find_map(|suffix| path.strip_suffix(suffix)).map(PathBuf::from)
}

/// Tells the file calls that touch the session from those on logs and caches.
#[derive(Clone)]
pub(super) struct SessionPaths {
    paths: Vec<PathBuf>,
    /// A write with this in it is to a draft or to a new file of the session...
    salt: String,
    /// ...if it lies in one of these, which are those of the session's files.
    folders: Vec<PathBuf>,
    /// Its texts cannot be read in its files, so any write in those folders counts.
    is_opaque: bool,
    /// Nobody knows yet where its files will lie.
    is_new: bool,
}

impl SessionPaths {
    pub fn new(files: &[SessionFile], ledger: &Ledger) -> Self {
        let main = files.iter().filter(|it| it.is_main);
        let is_opaque = !main.clone().any(|it| it.bytes.contains_str(&ledger.salt));
        let paths: Vec<_> =
            main.map(|it| database_of(&it.path).unwrap_or(it.path.clone())).collect();
        let folders = paths.iter().filter_map(|it| Some(it.parent()?.to_owned())).collect();
        Self { paths, salt: ledger.salt.clone(), folders, is_opaque, is_new: ledger.turns() == 1 }
    }

    /// Takes note of the call, and says whether it touches the session.
    pub fn follow(&mut self, call: &Call) -> bool {
        let is_beside = self.folders.iter().any(|it| call.path().parent() == Some(it));
        let is_new = call.kind() == CallKind::Write
            && match self.is_opaque {
                true => is_beside,
                false => (is_beside || self.is_new) && call.bytes().contains_str(&self.salt),
            };
        let touches = is_new || self.are_touched_by(call);
        for path in [call.path()].into_iter().chain(call.target()).filter(|_| touches) {
            if !self.paths.iter().any(|it| it == path)
                && !call.is_folder_sync()
                && call.kind() != CallKind::Mkdir
            {
                self.paths.push(database_of(path).unwrap_or(path.to_owned()));
            }
        }
        touches
    }

    /// The folders that lead to a session's file count too.
    pub fn are_touched_by(&self, call: &Call) -> bool {
        [call.path()].into_iter().chain(call.target()).any(|path| {
            let path = database_of(path).unwrap_or(path.to_owned());
            self.paths.iter().any(|it| it.starts_with(&path))
        })
    }
}
