//! A store of JSON documents that are replaced whole. [`Flaw`] lists what it can get wrong.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

use sessionproof::Capability::{AtomicCommit, Delete, Lifecycle, Listing, Retention, Verbatim};
use sessionproof::{
    Backend, Claims, Durability, Entry, ErrorKind, Meta, Place, Receipt, Result, SessionRepo, Write,
};

use super::refusal;

/// The catalogue describes each.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flaw {
    ReadsOnlySoMuch,
    SummaryUnderSuffix,
    DamageIsEmpty,
    RemovesDamaged,
    DamageFailsList,
    DamageFailsConnect,
    SweepsOld,
    ListsOnlyRecent,
    SweepsOldEntries,
    KeepsLockFiles,
    KeepsTrash,
}

#[derive(Clone, Copy)]
pub(crate) struct Documents {
    /// One document holds every session. Otherwise each has its own.
    pub shared: bool,
    /// It claims `retention`, and removes old files as it connects.
    pub expires: bool,
    pub flaw: Option<Flaw>,
}

impl Backend for Documents {
    fn name(&self) -> String {
        "documents".into()
    }

    fn claims(&self) -> Claims {
        Claims::new(Durability::Restart)
            .with([Lifecycle, Listing, Delete, AtomicCommit, Verbatim])
            .with(self.expires.then_some(Retention))
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let folder = Folder { dir: place.dir.clone(), design: *self };
        for file in folder.files()? {
            if folder.has(Flaw::DamageFailsConnect) {
                folder.load(&file)?;
            } else if folder.has(Flaw::SweepsOldEntries) && is_old(&file) {
                let emptied = folder.load(&file)?.into_keys().map(|id| (id, Vec::new()));
                folder.save(&file, &emptied.collect())?;
            } else if (self.expires || folder.has(Flaw::SweepsOld)) && is_old(&file) {
                fs::remove_file(file)?;
            }
        }
        Ok(Box::new(folder))
    }
}

type Document = BTreeMap<String, Vec<Entry>>;

fn is_old(file: &Path) -> bool {
    let age = fs::metadata(file).and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
    age.is_some_and(|age| age.as_secs() > 30 * 24 * 60 * 60)
}

struct Folder {
    dir: PathBuf,
    design: Documents,
}

impl Folder {
    fn has(&self, flaw: Flaw) -> bool {
        self.design.flaw == Some(flaw)
    }

    fn path(&self, session: &str) -> Result<PathBuf> {
        let is_plain = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_');
        if session.is_empty() || session.len() > 100 || !session.chars().all(is_plain) {
            return refusal(ErrorKind::Invalid, "the id is no plain file name");
        }
        Ok(self.dir.join(if self.design.shared { "all" } else { session }).with_extension("json"))
    }

    fn load(&self, path: &Path) -> Result<Document> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == NotFound => return Ok(Document::new()),
            bytes => bytes?,
        };
        if self.has(Flaw::ReadsOnlySoMuch) && bytes.len() > 48 << 20 {
            return refusal(ErrorKind::Io, "cannot create a string that long");
        }
        match serde_json::from_slice(&bytes) {
            Ok(document) => Ok(document),
            Err(_) if self.has(Flaw::DamageIsEmpty) => Ok(Document::new()),
            Err(_) => {
                if self.has(Flaw::RemovesDamaged) {
                    fs::remove_file(path)?;
                }
                refusal(ErrorKind::Corrupt, "the file does not parse")
            }
        }
    }

    fn save(&self, path: &Path, document: &Document) -> Result<()> {
        if document.is_empty() {
            return Ok(fs::remove_file(path)?);
        }
        let draft = self.dir.join("draft");
        fs::write(&draft, serde_json::to_vec(document)?)?;
        Ok(fs::rename(draft, path)?)
    }

    /// The file and the document of a session that exists.
    fn find(&self, session: &str) -> Result<(PathBuf, Document)> {
        let path = self.path(session)?;
        let document = self.load(&path)?;
        if !document.contains_key(session) {
            return refusal(ErrorKind::NotFound, "no such session");
        }
        Ok((path, document))
    }

    fn files(&self) -> Result<Vec<PathBuf>> {
        let all = fs::read_dir(&self.dir)?.map(|it| Ok(it?.path())).collect::<Result<Vec<_>>>()?;
        Ok(all.into_iter().filter(|it| it.extension().is_some_and(|it| it == "json")).collect())
    }
}

impl SessionRepo for Folder {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        let (path, mut document) = self.find(session)?;
        let entries = writes.iter().filter_map(|write| match write {
            Write::Entry(entry) => Some(entry.clone()),
            _ => None,
        });
        document.entry(session.to_owned()).or_default().extend(entries);
        self.save(&path, &document)?;
        if self.has(Flaw::SummaryUnderSuffix) {
            fs::write(self.path(&format!("{session}--precis"))?, "{}")?;
        }
        Ok(None)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        Ok(self.find(session)?.1.remove(session).unwrap_or_default())
    }

    fn create(&mut self, session: &str) -> Result<Meta> {
        let path = self.path(session)?;
        let mut document = self.load(&path)?;
        document.entry(session.to_owned()).or_default();
        self.save(&path, &document)?;
        Ok(Meta::new(session, None))
    }

    fn open(&mut self, session: &str) -> Result<Meta> {
        self.find(session).map(|_| Meta::new(session, None))
    }

    fn list(&mut self) -> Result<Vec<Meta>> {
        let mut list = Vec::new();
        for file in self.files()? {
            match self.load(&file) {
                Ok(_) if self.has(Flaw::ListsOnlyRecent) && is_old(&file) => {}
                Err(_) if !self.design.shared && !self.has(Flaw::DamageFailsList) => {}
                document => list.extend(document?.into_keys().map(|id| Meta::new(id, None))),
            }
        }
        Ok(list)
    }

    fn delete(&mut self, session: &str) -> Result<()> {
        let (path, mut document) = self.find(session)?;
        if self.has(Flaw::KeepsTrash) {
            let mut trash =
                fs::File::options().create(true).append(true).open(self.dir.join("trash"))?;
            std::io::copy(&mut fs::File::open(&path)?, &mut trash)?;
        } else if self.has(Flaw::KeepsLockFiles) {
            fs::write(path.with_extension("lock"), "")?;
        }
        document.remove(session);
        self.save(&path, &document)
    }
}
