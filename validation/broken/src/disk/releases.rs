//! Releases of the store of logs, and mistakes in the migration from one to the next.
//!
//! Release N keeps its logs under `vN`, and the file `version` says which of those folders is in
//! use. A migration copies the logs, then moves that mark, and leaves the old folder as a backup.

use std::fs;
use std::path::{Path, PathBuf};

use sessionproof::{
    Backend, Claims, Entry, Error, ErrorKind, Place, Result, SessionRepo, Write, Writers,
};

use super::files::{Files, sync};
use super::flaw::{Flaw, Planted, Work};
use super::log::{Log, corrupt};
use super::repo::Logs;
use crate::Defect;
use crate::defect::Subject;

const NEWEST: u8 = 3;
const PAGE: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Mistake {
    SkipsIfPresent,
    MarksFirst,
    Copying(Flaw),
    DropsCustomTypes,
    DropsEmptySessions,
    OnePage,
    LowersIds,
    Reencodes,
    RefusesTornLog,
    CopiesAgain,
    RestoresMissing,
    PrefersOldest,
    UnreadableMark,
    MarksApart,
}

#[rustfmt::skip]
const CATALOGUE: &[(&str, Mistake, &[&str], &str)] = &[
    ("migration-skipped-if-present", Mistake::SkipsIfPresent, &["upgrade.crash", "upgrade.fault"],
        "the migration is skipped if the new folder exists"),
    ("migration-marked-done-first", Mistake::MarksFirst, &["upgrade.crash"],
        "the migration marks itself done before it copies"),
    ("migration-not-synced", Mistake::Copying(Flaw::NoSync), &["upgrade.power"],
        "the copies are not synced before the migration is marked done"),
    ("migration-ignores-errors", Mistake::Copying(Flaw::IgnoresWrite), &["upgrade.fault"],
        "an error from writing a copy is ignored"),
    ("migration-drops-custom-types", Mistake::DropsCustomTypes, &["upgrade.read"],
        "entries of a type that the new release does not know are dropped"),
    ("migration-drops-empty-sessions", Mistake::DropsEmptySessions, &["upgrade.read"],
        "a session with no entry is not copied"),
    ("migration-reads-one-page", Mistake::OnePage, &["upgrade.many-sessions"],
        "only the first 256 sessions are copied"),
    ("migration-lowers-ids", Mistake::LowersIds, &["upgrade.ids"],
        "ids are put in lower case as they are copied"),
    ("migration-reencodes-payloads", Mistake::Reencodes, &["upgrade.payloads"],
        "each payload is parsed, and one that does not parse is dropped"),
    ("migration-refuses-torn-log", Mistake::RefusesTornLog, &["upgrade.after-crash"],
        "an old log with a torn last record stops the migration"),
    ("migration-runs-again", Mistake::CopiesAgain, &["upgrade.write"],
        "each connect copies the old logs over the new ones"),
    ("migration-restores-deleted", Mistake::RestoresMissing, &["upgrade.delete"],
        "each connect copies the old logs that the new folder lacks"),
    ("migration-prefers-oldest", Mistake::PrefersOldest, &["upgrade.chain"],
        "the migration reads the oldest folder that it finds, which may be a backup"),
    ("migration-confuses-old-release", Mistake::UnreadableMark, &["upgrade.rollback"],
        "an earlier release takes the new mark for none, and makes its own backup current again"),
    ("migration-leaves-old-release-writing", Mistake::MarksApart, &["upgrade.rollback-writes"],
        "an earlier release goes on writing to its backup, which is never read again"),
];

pub(super) fn defects() -> impl Iterator<Item = Defect> {
    CATALOGUE.iter().map(|&(name, mistake, rules, description)| {
        let release = |version, mistake| Subject::store(Release { version, mistake });
        let sound = ("release-3", release(NEWEST, None));
        let mut defect =
            Defect::new(name, rules, description, sound, release(NEWEST, Some(mistake)));
        for version in 1..NEWEST {
            for newest in [&mut defect.sound, &mut defect.broken] {
                newest.follows(&format!("release-{version}"), release(version, None));
            }
        }
        defect
    })
}

struct Release {
    version: u8,
    mistake: Option<Mistake>,
}

impl Backend for Release {
    fn name(&self) -> String {
        format!("release-{}", self.version)
    }

    fn claims(&self) -> Claims {
        Logs(Planted(None), Writers::One).claims()
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let (dir, own) = (&place.dir, place.dir.join(format!("v{}", self.version)));
        let logs_of = |version: &u8| dir.join(format!("v{version}/logs"));
        let backups = || (1..self.version).map(|it| logs_of(&it)).filter(|it| it.exists());
        match self.version_in_use(dir) {
            Some(later) if later > self.version => {
                return Err(Error::new(ErrorKind::Unsupported, "a later release wrote this"));
            }
            Some(same) if same == self.version => {
                if self.has(Mistake::CopiesAgain) || self.has(Mistake::RestoresMissing) {
                    self.copy(backups().next_back(), &own)?;
                }
            }
            _ if self.has(Mistake::PrefersOldest) => self.migrate(dir, backups().next(), &own)?,
            earlier => self.migrate(dir, earlier.as_ref().map(logs_of), &own)?,
        }
        sync(dir)?;
        Logs(Planted(None), Writers::One).connect(&Place::new(own, &*place.namespace))
    }
}

impl Release {
    fn has(&self, mistake: Mistake) -> bool {
        self.mistake == Some(mistake)
    }

    fn mark(&self, dir: &Path) -> (PathBuf, String) {
        let name = if self.has(Mistake::MarksApart) { "migrated" } else { "version" };
        let minor = if self.has(Mistake::UnreadableMark) { ".0" } else { "" };
        (dir.join(name), format!("{}{minor}", self.version))
    }

    fn version_in_use(&self, dir: &Path) -> Option<u8> {
        let (path, own) = self.mark(dir);
        if fs::read_to_string(path).is_ok_and(|mark| mark == own) {
            return Some(self.version);
        }
        fs::read_to_string(dir.join("version")).ok()?.parse().ok()
    }

    fn migrate(&self, dir: &Path, from: Option<PathBuf>, to: &Path) -> Result<()> {
        let (path, text) = self.mark(dir);
        let mark =
            || Files::new(Planted(None), false).replace(Work::Connect, &path, text.as_bytes());
        if self.has(Mistake::SkipsIfPresent) && to.exists() {
            return Ok(mark()?);
        } else if from.is_some() && to.exists() {
            fs::remove_dir_all(to)?;
        }
        fs::create_dir_all(to.join("logs"))?;
        [to, dir].into_iter().try_for_each(sync)?;
        if self.has(Mistake::MarksFirst) {
            mark()?;
        }
        self.copy(from, to)?;
        Ok(mark()?)
    }

    fn copy(&self, from: Option<PathBuf>, to: &Path) -> Result<()> {
        let Some(from) = from.filter(|it| it.exists()) else { return Ok(()) };
        let flaw = if let Some(Mistake::Copying(flaw)) = self.mistake { Some(flaw) } else { None };
        let mut files = Files::new(Planted(flaw.map(|flaw| (Work::Import, flaw))), false);
        let paths = fs::read_dir(from)?.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?;
        let logs = paths.iter().filter(|path| path.extension().is_some_and(|it| it == "log"));
        for path in logs.take(if self.has(Mistake::OnePage) { PAGE } else { usize::MAX }) {
            let mut log = Log::parse(&fs::read(path)?, None, Planted(None))?;
            let target = to.join("logs").join(path.file_name().unwrap_or_default());
            if log.torn_at.is_some() && self.has(Mistake::RefusesTornLog) {
                return Err(corrupt("an old log is torn"));
            } else if self.has(Mistake::LowersIds) {
                log.meta.id = log.meta.id.to_lowercase();
            }
            log.writes.retain(|write| !matches!(write, Write::Entry(entry) if self.drops(entry)));
            let is_skipped = (self.has(Mistake::DropsEmptySessions) && log.writes.is_empty())
                || (self.has(Mistake::RestoresMissing) && target.exists());
            if !is_skipped {
                files.replace(Work::Import, &target, &log.to_bytes()?)?;
            }
        }
        Ok(())
    }

    fn drops(&self, entry: &Entry) -> bool {
        match self.mistake {
            Some(Mistake::DropsCustomTypes) => !["message", "compaction"].contains(&&*entry.kind),
            Some(Mistake::Reencodes) => {
                serde_json::from_str::<serde_json::Value>(entry.payload.as_str()).is_err()
            }
            _ => false,
        }
    }
}
