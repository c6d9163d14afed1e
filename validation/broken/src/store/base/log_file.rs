//! A store with one file a session, and one record a commit. [`Flaw`] lists what it can get wrong.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write as _;
use std::path::PathBuf;

use sessionproof::Capability::{AtomicCommit, Checksums, Lifecycle, Listing, LogFile, Verbatim};
use sessionproof::{
    Backend, Claims, Durability, Entry, ErrorKind, Meta, Place, Receipt, Result, SessionRepo, Write,
};

use super::framing::{Framing, Next};
use super::refusal;

/// The catalogue describes each.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flaw {
    RawNames,
    CountsInHeader,
    RecordPerEntry,
    EmptyRecordEnds,
    SplitsAtSeparators,
    KeepsTornBytes,
    RepairsOnlyOnRead,
    RepairsOnlyShortTails,
    RepairsByCharacters,
    RefusesTorn,
    KeepsUnterminated,
    DecodesWholeFile,
    KeepsZeros,
    EndsAtZero,
    SkipsDamage,
    StopsAtDamage,
    RefusesThenCuts,
    DamageIsIo,
    DamagedLastIsTorn,
    DamagedHeaderIsNew,
    DamageFailsList,
    IgnoresChecksum,
    TrustsLength,
}

#[derive(Clone, Copy)]
pub(crate) struct LogFiles {
    pub framing: Framing,
    pub has_header: bool,
    pub flaw: Option<Flaw>,
}

impl Backend for LogFiles {
    fn name(&self) -> String {
        "log-files".into()
    }

    fn claims(&self) -> Claims {
        Claims::new(Durability::Restart)
            .with([Lifecycle, Listing, LogFile, AtomicCommit, Verbatim])
            .with((self.framing == Framing::Frames).then_some(Checksums))
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        Ok(Box::new(Folder { dir: place.dir.clone(), format: *self, loaded: HashSet::new() }))
    }
}

const HEADER: &[u8] = br#"{"format":"log-files","version":1}"#;

impl LogFiles {
    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    fn header(&self) -> Vec<u8> {
        if self.has_header { self.framing.frame(HEADER) } else { Vec::new() }
    }

    fn damaged<T>(&self, what: &str) -> Result<T> {
        let kind = if self.has(Flaw::DamageIsIo) { ErrorKind::Io } else { ErrorKind::Corrupt };
        refusal(kind, &format!("cannot read {what}"))
    }

    /// The entries, and how many bytes hold them.
    fn parse(&self, file: &[u8]) -> Result<(Vec<Entry>, usize)> {
        if self.has(Flaw::DecodesWholeFile) && str::from_utf8(file).is_err() {
            return self.damaged("the file as UTF-8");
        }
        // No record ends in a zero.
        let bytes = &file[..file.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)];
        let bytes =
            bytes.split(|byte| *byte == 0 && self.has(Flaw::EndsAtZero)).next().unwrap_or(bytes);
        let (mut log, mut good) = (Vec::new(), self.header().len());
        if !bytes.starts_with(&self.header()) && !self.has(Flaw::CountsInHeader) {
            return self.damaged("the header");
        }
        while good < bytes.len() {
            let (record, length) = match self.framing.next(&bytes[good..]) {
                Next::Whole(record, length) => (self.decode(record), length),
                Next::Damaged(record, length) => {
                    (self.decode(record).filter(|_| self.has(Flaw::IgnoresChecksum)), length)
                }
                Next::DamagedLength if !self.has(Flaw::TrustsLength) => (None, bytes.len() - good),
                _ if self.has(Flaw::RefusesTorn) => return self.damaged("the last record"),
                _ => match self.decode(&bytes[good..]) {
                    Some(record) if self.has(Flaw::KeepsUnterminated) => {
                        (Some(record), bytes.len() - good)
                    }
                    _ => break,
                },
            };
            match record {
                Some(entries) if entries.is_empty() && self.has(Flaw::EmptyRecordEnds) => break,
                Some(entries) => log.extend(entries),
                None if self.has(Flaw::SkipsDamage) || self.has(Flaw::KeepsTornBytes) => {}
                None if self.has(Flaw::StopsAtDamage) => break,
                None if self.has(Flaw::DamagedLastIsTorn) && good + length == bytes.len() => break,
                None => return self.damaged(&format!("the record at byte {good}")),
            }
            good += length;
        }
        Ok((log, good))
    }

    fn decode(&self, record: &[u8]) -> Option<Vec<Entry>> {
        let text = str::from_utf8(record).ok()?;
        let splits = self.has(Flaw::SplitsAtSeparators);
        serde_json::from_str(text.split(|it| splits && it == '\u{2028}').next()?).ok()
    }

    /// The length that a file with a torn tail is cut to.
    fn repaired(&self, file: &[u8], good: usize) -> usize {
        match self.flaw {
            Some(Flaw::KeepsTornBytes) => file.len(),
            Some(Flaw::KeepsZeros) if file[good] == 0 => file.len(),
            Some(Flaw::RepairsOnlyShortTails) if file.len() - good > 4_096 && file[good] != 0 => {
                file.len()
            }
            Some(Flaw::RepairsByCharacters) => {
                String::from_utf8_lossy(&file[..good]).chars().count()
            }
            _ => good,
        }
    }
}

struct Folder {
    dir: PathBuf,
    format: LogFiles,
    /// The sessions whose files are known to end with a whole record.
    loaded: HashSet<String>,
}

impl Folder {
    fn path(&self, session: &str) -> Result<PathBuf> {
        if session.len() > 100 {
            return refusal(ErrorKind::Invalid, "the id is too long");
        }
        let hex: String = session.bytes().map(|byte| format!("{byte:02x}")).collect();
        let name = if self.format.has(Flaw::RawNames) { session } else { &hex };
        Ok(self.dir.join(format!("{name}.log")))
    }
}

impl SessionRepo for Folder {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        if !self.loaded.contains(session) && !self.format.has(Flaw::RepairsOnlyOnRead) {
            self.entries(session)?;
        }
        let entries =
            writes.iter().filter_map(|it| if let Write::Entry(it) = it { Some(it) } else { None });
        let entries: Vec<_> = entries.collect();
        let path = self.locate(session)?;
        let apart = self.format.has(Flaw::RecordPerEntry);
        for record in if apart { entries.chunks(1).collect() } else { vec![&entries[..]] } {
            let framed = self.format.framing.frame(&serde_json::to_vec(record)?);
            File::options().append(true).open(&path)?.write_all(&framed)?;
        }
        if self.format.has(Flaw::CountsInHeader) {
            write!(File::options().write(true).open(&path)?, "{:12}", fs::metadata(&path)?.len())?;
        }
        Ok(None)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        let (path, format) = (self.locate(session)?, self.format);
        let mut file = fs::read(&path)?;
        if format.has(Flaw::DamagedHeaderIsNew) && !file.starts_with(&format.header()) {
            file = format.header();
            fs::write(&path, &file)?;
        }
        let parsed = format.parse(&file);
        if parsed.is_err() && format.has(Flaw::RefusesThenCuts) {
            fs::write(&path, format.header())?;
        }
        let (log, good) = parsed?;
        if good < file.len() {
            File::options().write(true).open(path)?.set_len(format.repaired(&file, good) as u64)?;
        }
        self.loaded.insert(session.to_owned());
        Ok(log)
    }

    fn create(&mut self, session: &str) -> Result<Meta> {
        let path = self.path(session)?;
        if !path.exists() {
            let draft = self.dir.join("draft");
            fs::write(&draft, self.format.header())?;
            fs::rename(draft, path)?;
        }
        self.open(session)
    }

    fn open(&mut self, session: &str) -> Result<Meta> {
        self.locate(session).map(|_| Meta::new(session, None))
    }

    fn list(&mut self) -> Result<Vec<Meta>> {
        let mut list = Vec::new();
        for file in fs::read_dir(&self.dir)? {
            let name = file?.file_name().to_string_lossy().into_owned();
            let Some(name) = name.strip_suffix(".log") else { continue };
            let bytes = (0..name.len())
                .step_by(2)
                .map(|at| u8::from_str_radix(name.get(at..at + 2)?, 16).ok());
            let decoded =
                bytes.collect::<Option<Vec<_>>>().filter(|_| !self.format.has(Flaw::RawNames));
            let id = String::from_utf8_lossy(decoded.as_deref().unwrap_or(name.as_bytes()));
            if self.format.has(Flaw::DamageFailsList) {
                self.entries(&id)?;
            }
            list.push(Meta::new(id, None));
        }
        Ok(list)
    }

    fn locate(&mut self, session: &str) -> Result<PathBuf> {
        let path = self.path(session)?;
        if path.exists() { Ok(path) } else { refusal(ErrorKind::NotFound, "no such session") }
    }
}
