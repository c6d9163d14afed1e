//! The names in a store's folder: choosing, listing, publishing and removing them.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write as _};
use std::path::{Path, PathBuf};

use sessionproof_core::{ErrorKind, Meta, Place, Result};
use sha2::{Digest, Sha256};

use crate::failed;
use crate::format::header::Header;
use crate::handle::{Handle, Patience, if_present};
use crate::replay::Replay;

/// Keeps the empty id, `-rf` and device names such as `nul` from being file names.
const PREFIX: &str = "s-";
const SESSION: &str = ".jsonl";
const DRAFT: &str = ".jsonl.tmp";
const MAX_STEM: usize = 128;

/// One owner's part of a folder.
pub(crate) struct Folder {
    dir: PathBuf,
    /// None for the default owner, whose files are those of format version 1.
    owner: Option<String>,
    /// What the names of this owner's files start with.
    prefix: String,
}

impl Folder {
    /// Opens an existing folder, and clears away the drafts of connections that died.
    pub(crate) fn open(dir: &Path, owner: Option<&str>) -> Result<Self> {
        let owner = owner.filter(|owner| *owner != Place::DEFAULT_OWNER).map(String::from);
        // Hashed, since a name has no room for both an owner and an id.
        let prefix =
            owner.as_ref().map_or(PREFIX.into(), |it| format!("o-{}.{PREFIX}", digest(it)));
        let folder = Self { dir: std::path::absolute(dir).map_err(failed(dir))?, owner, prefix };
        for draft in folder.files(DRAFT)? {
            // One that is in use, or cannot be removed, does no harm.
            let _ = remove(&draft, &mut Patience::none());
        }
        Ok(folder)
    }

    /// The file of a session.
    pub(crate) fn path(&self, id: &str) -> PathBuf {
        self.dir.join([&self.prefix, &*stem(id), SESSION].concat())
    }

    fn draft_path(&self, id: &str) -> PathBuf {
        self.dir.join([&self.prefix, &*stem(id), DRAFT].concat())
    }

    fn files(&self, suffix: &str) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for item in fs::read_dir(&self.dir).map_err(failed(&self.dir))? {
            let name = item.map_err(failed(&self.dir))?.file_name();
            if name.to_str().is_some_and(|it| it.starts_with(&self.prefix) && it.ends_with(suffix))
            {
                paths.push(self.dir.join(name));
            }
        }
        paths.sort();
        Ok(paths)
    }

    /// Every session whose header is sound, with its file's name, from the name `after` on.
    pub(crate) fn sessions(
        &self,
        after: Option<&str>,
    ) -> Result<impl Iterator<Item = Result<(String, Meta)>>> {
        let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
        let named = self.files(SESSION)?.into_iter().map(move |path| (name(&path), path));
        let rest = named.filter(move |(name, _)| after.is_none_or(|after| **name > *after));
        Ok(rest.filter_map(|(name, path)| self.meta(&path).transpose().map(|it| Ok((name, it?)))))
    }

    /// A header never changes in place, so this takes no lock.
    fn meta(&self, path: &Path) -> Result<Option<Meta>> {
        if !path.is_file() {
            return Ok(None);
        }
        let file = match File::open(path) {
            Err(why) if why.kind() == io::ErrorKind::PermissionDenied => None,
            opened => if_present(opened).map_err(failed(path))?,
        };
        let Some(file) = file else { return Ok(None) };
        match Replay::start(&mut BufReader::new(file), path).map(|it| it.header.meta()) {
            Err(why) if why.kind() == ErrorKind::Io => Err(why),
            read => Ok(read.ok().filter(|meta| self.path(&meta.id) == *path)),
        }
    }

    /// Writes a whole session file under a temporary name, and then gives it its own.
    ///
    /// With `replace`, the caller holds the lock of the file in the way. Without it, the result is
    /// `false` if the name is taken.
    pub(crate) fn publish(
        &self,
        header: &Header,
        lines: impl Iterator<Item = Result<Vec<u8>>>,
        replace: bool,
    ) -> Result<bool> {
        let (id, header) = (header.meta().id, header.encode(self.owner.as_deref()));
        // A session has one draft name, so whoever holds the draft is alone in making that session.
        let (path, draft) = (self.path(&id), start_draft(&self.draft_path(&id))?);
        let fill_and_rename = || {
            if !replace && if_present(path.symlink_metadata()).map_err(failed(&path))?.is_some() {
                return Ok(false);
            }
            let mut writer = BufWriter::with_capacity(1 << 16, &draft.file);
            for line in std::iter::once(header.map(String::into_bytes)).chain(lines) {
                writer.write_all(&line?).map_err(failed(&draft.path))?;
            }
            writer.flush().and_then(|()| draft.file.sync_data()).map_err(failed(&draft.path))?;
            fs::rename(&draft.path, &path).map_err(failed(&path))?;
            Ok(true)
        };
        let outcome = fill_and_rename();
        if outcome != Ok(true) {
            let _ = fs::remove_file(&draft.path);
        }
        // A taken name is synced too: this may be the retry of a call whose sync failed.
        outcome.and_then(|published| self.sync().map(|()| published))
    }

    /// Removes a session without reading it, so a damaged one can go too.
    pub(crate) fn delete(&self, id: &str) -> Result<()> {
        let _ = remove(&self.draft_path(id), &mut Patience::none());
        remove(&self.path(id), &mut Patience::new())?;
        // Also when the file was gone: whoever removed it may not have synced that.
        self.sync()
    }

    /// Makes the folder's names durable, where the platform has a way to.
    pub(crate) fn sync(&self) -> Result<()> {
        if cfg!(unix) {
            File::open(&self.dir).and_then(|dir| dir.sync_all()).map_err(failed(&self.dir))?;
        }
        Ok(())
    }
}

/// A new, locked, empty file at `path`. A draft that nobody has locked is stale, and is removed.
fn start_draft(path: &Path) -> Result<Handle> {
    let mut patience = Patience::new();
    loop {
        match File::create_new(path) {
            Ok(file) => {
                let draft = Handle::new(file, path)?;
                if draft.lock(&mut patience)?.is_some() {
                    return Ok(draft);
                }
            }
            Err(why) if why.kind() == io::ErrorKind::AlreadyExists => {
                // Its maker may be about to lock it.
                patience.wait(path)?;
                remove(path, &mut patience)?;
                continue;
            }
            Err(why) => return Err(failed(path)(why)),
        }
        patience.wait(path)?;
    }
}

fn remove(path: &Path, patience: &mut Patience) -> Result<()> {
    match Handle::acquire(path, patience)? {
        Some(_locked) => fs::remove_file(path).map_err(failed(path)),
        None => Ok(()),
    }
}

/// An id in characters that no file system folds or normalises.
fn stem(id: &str) -> String {
    let mut stem = String::new();
    for byte in id.bytes() {
        match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' => stem.push(byte.into()),
            _ => stem += &format!("%{byte:02x}"),
        }
        if stem.len() > MAX_STEM {
            stem.truncate(MAX_STEM / 2 - 1);
            stem.push('~');
            stem += &digest(id);
            break;
        }
    }
    stem
}

fn digest(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use std::iter;

    use sessionproof_core::Error;

    use super::*;

    #[test]
    fn a_failed_publication_leaves_no_draft_and_keeps_the_file_in_the_way() {
        let dir = tempfile::tempdir().unwrap();
        let folder = Folder::open(dir.path(), None).unwrap();
        let header = |created| Header::new(Meta::new("s", None), created, 1, 0);
        assert_eq!(folder.publish(&header(1), iter::empty(), false), Ok(true));
        let before = fs::read(folder.path("s")).unwrap();

        let lines = [Ok(vec![0; 1 << 17]), Err(Error::io("the disk is full"))];
        assert!(folder.publish(&header(2), lines.into_iter(), true).is_err());
        assert_eq!(folder.publish(&header(3), iter::empty(), false), Ok(false));
        assert_eq!(fs::read(folder.path("s")).unwrap(), before);

        fs::create_dir(folder.path("d")).unwrap();
        let onto_folder = Header::new(Meta::new("d", None), 4, 1, 0);
        assert!(folder.publish(&onto_folder, iter::empty(), true).is_err());
        assert!(folder.path("d").is_dir());
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 2);
    }
}
