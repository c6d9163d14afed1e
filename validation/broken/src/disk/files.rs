//! Appending to, replacing and removing files: durably, but for the planted flaw.

use std::collections::HashSet;
use std::fs::{self, File, OpenOptions};
use std::io::{Result, Write};
use std::path::{Path, PathBuf};

use super::flaw::{Flaw, Planted, Work};

/// The size of a standard buffered writer.
pub(super) const BUFFER: usize = 8192;

pub(super) struct Files {
    planted: Planted,
    is_shared: bool,
    appends: usize,
    /// The number of the first append that failed.
    first_error: Option<usize>,
    /// The latest lock was not free at once.
    pub has_waited: bool,
    /// Appends that the flaw holds back, or leaves unsynced, until the disconnect.
    postponed: Vec<(PathBuf, Vec<u8>)>,
    synced_names: HashSet<PathBuf>,
    /// A folder whose sync failed. Nothing in it is durable until that is made up for.
    unsynced_folder: Option<PathBuf>,
}

impl Files {
    pub fn new(planted: Planted, is_shared: bool) -> Self {
        Self {
            planted,
            is_shared,
            appends: 0,
            first_error: None,
            has_waited: false,
            postponed: Vec::new(),
            synced_names: HashSet::new(),
            unsynced_folder: None,
        }
    }

    /// The file, with what is still held back.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let mut bytes = fs::read(path)?;
        bytes.extend(self.postponed.iter().filter(|(it, _)| it == path).flat_map(|(_, held)| held));
        Ok(bytes)
    }

    pub fn append(&mut self, work: Work, path: &Path, bytes: &[u8]) -> Result<()> {
        let planted = self.planted;
        let has = |flaw| planted.has(work, flaw);
        if has(Flaw::Buffered) {
            self.postponed.push((path.to_owned(), bytes.to_vec()));
            return Ok(());
        }
        let mut file = OpenOptions::new().append(true).open(path)?;
        self.appends += 1;
        if has(Flaw::SyncsAtDisconnect) {
            self.postponed.push((path.to_owned(), Vec::new()));
            return file.write_all(bytes);
        } else if (has(Flaw::SyncsEverySecond) && self.appends.is_multiple_of(2))
            || (has(Flaw::StopsSyncingAfterAnError)
                && self.first_error.is_some_and(|it| self.appends > it + 16))
            || (planted.has(Work::Sharing, Flaw::NoSyncAfterWaiting) && self.has_waited)
        {
            return file.write_all(bytes);
        }
        if has(Flaw::WriteNotAwaited) {
            let bytes = bytes.to_vec();
            return in_background(move || file.write_all(&bytes).and_then(|()| file.sync_data()));
        }
        let length = file.metadata()?.len();
        // The checksum goes first, so that a peer can find a record that is half written.
        let (head, body) = bytes.split_at(if self.is_shared { 9 } else { 0 });
        let written =
            file.write_all(head).and_then(|()| self.write_and_sync(work, &mut file, path, body));
        let is_first_error =
            written.is_err() && *self.first_error.get_or_insert(self.appends) == self.appends;
        if written.is_err() && !has(Flaw::RepairsOnce) && !has(Flaw::RollsBackTooFar) {
            // If this fails too, the next commit finds the torn record.
            let _ = file.set_len(length);
        }
        if written.is_err() && has(Flaw::RollsBackTooFar) {
            file.set_len(file.metadata()?.len().saturating_sub(bytes.len() as u64))?;
        }
        unless(has(Flaw::IgnoresSecondError) && !is_first_error, written)?;
        self.catch_up()
    }

    pub fn replace(&mut self, work: Work, path: &Path, bytes: &[u8]) -> Result<()> {
        let planted = self.planted;
        let has = |flaw| planted.has(work, flaw);
        let draft = match () {
            () if has(Flaw::InPlace) => path.to_owned(),
            () if has(Flaw::UniqueDraft) => {
                let names = (0..).map(|number| path.with_extension(format!("{number}.draft")));
                names.into_iter().find(|name| !name.exists()).unwrap_or_default()
            }
            () if has(Flaw::StagedOutside) => folder_of(path).join("../../draft"),
            () => path.with_extension("draft"),
        };
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(true);
        let mut file = options.create_new(has(Flaw::ExclusiveDraft)).open(&draft)?;
        self.write_and_sync(work, &mut file, path, bytes)?;
        if has(Flaw::RemovesFirst) && path.exists() {
            fs::remove_file(path)?;
        }
        self.change_name(work, path, || match draft == path {
            true => Ok(()),
            false => unless(has(Flaw::IgnoresRename), fs::rename(&draft, path)),
        })?;
        if has(Flaw::SyncAfterRename) { file.sync_all() } else { Ok(()) }
    }

    pub fn remove(&mut self, path: &Path) -> Result<()> {
        let planted = self.planted;
        self.postponed.retain(|(file, _)| file != path);
        if planted.has(Work::Delete, Flaw::EmptiesFirst) {
            File::create(path)?;
        }
        let unlink =
            || unless(planted.has(Work::Delete, Flaw::IgnoresUnlink), fs::remove_file(path));
        self.change_name(Work::Delete, path, unlink)
    }

    /// Repeats a folder's sync that failed.
    pub fn catch_up(&mut self) -> Result<()> {
        self.unsynced_folder.as_deref().map_or(Ok(()), sync)?;
        self.unsynced_folder = None;
        Ok(())
    }

    pub fn drain(&mut self) -> Result<()> {
        for (path, bytes) in std::mem::take(&mut self.postponed) {
            OpenOptions::new().append(true).open(&path)?.write_all(&bytes)?;
            sync(&path)?;
        }
        Ok(())
    }

    fn write_and_sync(&self, work: Work, file: &mut File, path: &Path, bytes: &[u8]) -> Result<()> {
        let has = |flaw| self.planted.has(work, flaw);
        let before_sync = match () {
            () if has(Flaw::SyncBeforeWrite) => 0,
            () if has(Flaw::SyncBeforeLastBytes) => bytes.len() - bytes.len() % BUFFER,
            () if has(Flaw::StagedOutside) => bytes.len() / 2,
            () => bytes.len(),
        };
        let (first, rest) = bytes.split_at(before_sync);
        if has(Flaw::IgnoresCount) {
            let _count = file.write(first)?;
        } else if has(Flaw::RepeatsShortWrite) {
            while file.write(first)? < first.len() {}
        } else {
            unless(has(Flaw::IgnoresWrite), file.write_all(first))?;
        }
        if has(Flaw::SyncsFolderInstead) {
            sync(folder_of(path))?;
        } else if has(Flaw::SyncNotAwaited) {
            let file = file.try_clone()?;
            in_background(move || file.sync_data())?;
        } else if !has(Flaw::NoSync) && !has(Flaw::SyncAfterRename) {
            let synced = file.sync_data();
            let synced =
                if synced.is_err() && has(Flaw::RetriesSync) { file.sync_data() } else { synced };
            unless(has(Flaw::IgnoresSync), synced)?;
        }
        file.write_all(rest)
    }

    fn change_name(
        &mut self,
        work: Work,
        path: &Path,
        change: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let planted = self.planted;
        let has = |flaw| planted.has(work, flaw);
        let folder = folder_of(path);
        let synced_before = !self.synced_names.insert(path.to_owned());
        if has(Flaw::FolderSyncTooEarly) {
            sync(folder)?;
            return change();
        }
        change()?;
        if has(Flaw::NoFolderSync) || (has(Flaw::FolderSyncOnceAName) && synced_before) {
            Ok(())
        } else if has(Flaw::SyncsWrongFolder) {
            sync(folder_of(folder))
        } else {
            self.unsynced_folder = Some(folder.to_owned());
            unless(has(Flaw::IgnoresFolderSync), self.catch_up())
        }
    }
}

pub(super) fn sync(path: &Path) -> Result<()> {
    File::open(path)?.sync_all()
}

/// Starts the work, and goes on to something else that usually takes longer.
fn in_background(work: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
    std::thread::Builder::new().spawn(work)?;
    std::thread::sleep(std::time::Duration::from_millis(30));
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn unless(ignored: bool, result: Result<()>) -> Result<()> {
    if ignored { Ok(()) } else { result }
}
