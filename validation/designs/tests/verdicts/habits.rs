//! One small store with a file for each session, and one habit at a time that turns on a detail of
//! a real disk or kernel.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write as _;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::Arc;

use sessionproof::report::{Outcome, SkipReason};
use sessionproof::{
    Backend, Capability, Claims, DiskModel, Durability, Entry, Error, Place, Receipt, Result,
    SessionRepo, Write, Writers,
};

use crate::{Test, failures, run, suite};

pub const TESTS: &[Test] = &[
    ("the_store_without_a_habit_passes", || passes("plain")),
    ("checking_modes_is_no_fault", || passes("private")),
    ("checking_extended_attributes_is_no_fault", || passes("labelled")),
    ("a_lock_file_that_the_disk_will_not_remove_is_no_fault", || passes("lock-file")),
    ("a_half_done_truncate_leaves_zeros", || fails("truncates", "power.delete", "half done")),
    ("a_lock_kept_after_an_error_is_a_fault", || {
        fails("keeps-lock", "fault.commit", "second process")
    }),
    ("damage_that_the_next_commit_repairs_is_seen", || {
        fails("overwrites", "fault.commit", "injected")
    }),
    ("on_ext4_fsync_of_the_file_commits_its_rename_and_fdatasync_does_not", per_inode),
    ("a_store_that_needs_io_uring_is_not_measured", io_uring),
    ("a_store_with_drafts_on_another_device_is_measured_and_told_so", other_device),
    ("a_failure_that_does_not_repeat_is_intermittent", intermittent),
];

const RULES: &[&str] =
    &["crash.commit", "power.commit", "power.delete", "power.recovery", "fault.commit"];

fn passes(name: &str) {
    let report = run(suite(name, RULES));
    assert_eq!(failures(&report), [""; 0], "{report}");
}

fn fails(name: &str, rule: &str, words: &str) {
    let result = run(suite(name, &[rule])).results.remove(0);
    assert!(result.outcome == Outcome::Fail && result.detail.contains(words), "{}", result.detail);
}

fn per_inode() {
    let on_ext4 = |name| run(suite(name, &["power.commit"]).disk_model(DiskModel::Ext4));
    assert_eq!(failures(&on_ext4("fsyncs-file")), [""; 0]);
    assert_eq!(failures(&on_ext4("fdatasyncs-file")), ["power.commit"]);
}

fn io_uring() {
    if let Err(cause) = io_uring::IoUring::new(2) {
        return eprintln!("skipped: this machine has no io_uring: {cause}");
    }
    let races = ["concurrency.scheduled", "concurrency.scheduled-connect-succeeds"];
    for result in run(suite("ring", &[RULES, &races].concat())).results {
        assert_eq!(result.skip_reason, Some(SkipReason::Unmodelled), "{}", result.detail);
        assert!(result.detail.contains("io_uring_setup"), "{}", result.detail);
    }
}

fn other_device() {
    let report = run(suite("temp-drafts", &["crash.create", "power.commit"]));
    assert_eq!(failures(&report), [""; 0], "{report}");
    let device = |path: PathBuf| path.metadata().ok().map(|it| it.dev());
    let has_two =
        device("/dev/shm".into()).is_some_and(|it| Some(it) != device(std::env::temp_dir()));
    assert_eq!(report.notes.iter().any(|it| it.contains("different devices")), has_two, "{report}");
}

fn intermittent() {
    let result = run(suite("fails-once", &["crash.commit"])).results.remove(0);
    assert_eq!(result.outcome, Outcome::Fail);
    assert!(result.intermittent, "{}", result.detail);
}

const HABITS: &[&str] = &[
    "plain",
    "temp-drafts",
    "private",
    "labelled",
    "lock-file",
    "truncates",
    "keeps-lock",
    "overwrites",
    "fsyncs-file",
    "fdatasyncs-file",
    "ring",
    "fails-once",
];

pub fn store(name: &str) -> Option<Arc<dyn Backend>> {
    Some(Arc::new(Habit(HABITS.iter().find(|it| **it == name)?)))
}

struct Habit(&'static str);

impl Backend for Habit {
    fn name(&self) -> String {
        self.0.to_owned()
    }

    fn claims(&self) -> Claims {
        match self.0 {
            "overwrites" => Claims::new(Durability::Restart),
            _ => Claims::new(Durability::Power).writers(Writers::Many).with([Capability::Delete]),
        }
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        static CONNECTIONS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        if self.0 == "ring" {
            io_uring::IoUring::new(2)?;
        } else if self.0 == "fails-once"
            && CONNECTIONS.fetch_add(1, std::sync::atomic::Ordering::SeqCst) == 20
        {
            return Err(Error::io("once in a while"));
        }
        let folder = File::open(&place.dir)?;
        Ok(Box::new(Repo { habit: self.0, dir: place.dir.clone(), folder, cache: HashMap::new() }))
    }
}

struct Repo {
    habit: &'static str,
    dir: PathBuf,
    folder: File,
    cache: HashMap<String, Vec<Entry>>,
}

const HEADER: &[u8] = b"# entries\n";

impl Repo {
    fn locked(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.habit == "lock-file" {
            let lock = self.dir.join("lock");
            let age = lock
                .metadata()
                .and_then(|it| it.modified())
                .map(|it| it.elapsed().unwrap_or_default());
            if age.is_ok_and(|age| age.as_secs() < 60) {
                return Err(Error::io("locked"));
            }
            File::create(&lock)?;
            let result = work(self);
            return Ok(fs::remove_file(lock)?).and(result);
        }
        self.folder.try_lock().map_err(Error::io)?;
        let result = work(self);
        if result.is_ok() || self.habit != "keeps-lock" {
            self.folder.unlock()?;
        }
        result
    }

    fn save(&self, session: &str, entries: &[Entry]) -> Result<()> {
        let (path, bytes) =
            (self.dir.join(session), [HEADER, &serde_json::to_vec(entries)?].concat());
        if self.habit == "overwrites" {
            return Ok(fs::write(path, bytes)?);
        }
        let outside =
            (self.habit == "temp-drafts").then(tempfile::NamedTempFile::new).transpose()?;
        let draft = outside.as_ref().map_or(self.dir.join("draft"), |it| it.path().to_owned());
        let mut file = File::create(&draft)?;
        file.write_all(&bytes)?;
        match self.habit {
            "private" => file.set_permissions(PermissionsExt::from_mode(0o640))?,
            "labelled" => xattr::set(&draft, "user.session", session.as_bytes())?,
            _ => {}
        }
        file.sync_all()?;
        fs::rename(draft, path)?;
        Ok(match self.habit {
            "fsyncs-file" => file.sync_all(),
            "fdatasyncs-file" => file.sync_data(),
            _ => self.folder.sync_all(),
        }?)
    }
}

impl SessionRepo for Repo {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        let commit = |repo: &mut Self| {
            let mut entries = repo.entries(session)?;
            entries.extend(writes.iter().filter_map(|it| {
                if let Write::Entry(entry) = it { Some(entry.clone()) } else { None }
            }));
            if repo.habit == "overwrites" {
                repo.cache.insert(session.to_owned(), entries.clone());
            }
            repo.save(session, &entries)
        };
        self.locked(commit).map(|()| None)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        let path = self.dir.join(session);
        if self.cache.contains_key(session) || !path.exists() {
            return Ok(self.cache.get(session).cloned().unwrap_or_default());
        }
        let is_foreign = match self.habit {
            "private" => path.metadata()?.permissions().mode() & 0o777 != 0o640,
            "labelled" => xattr::get(&path, "user.session")?.as_deref() != Some(session.as_bytes()),
            _ => false,
        };
        match fs::read(path)?.strip_prefix(HEADER).filter(|_| !is_foreign) {
            Some([]) => Ok(Vec::new()),
            Some(json) => Ok(serde_json::from_slice(json)?),
            None => Err(Error::io("this is not one of our files")),
        }
    }

    fn delete(&mut self, session: &str) -> Result<()> {
        self.locked(|repo| match File::options().write(true).open(repo.dir.join(session)) {
            Ok(file) if repo.habit == "truncates" => {
                Ok(file.set_len(HEADER.len() as u64).and_then(|()| file.sync_all())?)
            }
            Ok(_) => {
                Ok(fs::remove_file(repo.dir.join(session)).and_then(|()| repo.folder.sync_all())?)
            }
            Err(_) => Ok(()),
        })
    }
}
