//! Stores with habits that a shortcut of the harness could mistake for a fault, or be fooled by.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use sessionproof::{
    Backend, Claims, Durability, Entry, Error, ErrorKind, Place, Receipt, Result, SessionRepo,
    Write,
};
use sessionproof_designs::Segments;

use crate::{Test, failures, run, serving, suite};

pub const TESTS: &[Test] = &[
    ("absolute_paths_are_no_fault", || passes("absolute")),
    ("a_lock_that_names_its_process_is_no_fault", || passes("pid-lock")),
    ("a_lock_that_expires_is_no_fault", || passes("lease")),
    ("exiting_on_an_error_is_no_fault", || passes("exits")),
    ("a_power_loss_after_a_crash_bears_those_habits", after_a_crash),
    ("a_cache_in_the_process_hides_no_loss", cache_hides_nothing),
    ("a_store_that_touches_no_file_is_not_measured", untouched_folder),
];

const RULES: &[&str] =
    &["crash.commit", "crash.recovery", "power.create", "power.recovery", "fault.commit"];

fn passes(name: &str) {
    let report = run(suite(name, RULES));
    assert_eq!(failures(&report), [""; 0], "{report}");
}

fn after_a_crash() {
    for name in ["absolute", "pid-lock", "lease"] {
        let report = run(suite(name, &["power.after-crash"]).thorough(true));
        assert_eq!(failures(&report), [""; 0], "{report}");
    }
    let by_default = run(suite("lease", &["power.after-crash"]));
    assert_eq!(by_default.results[0].detail, "needs a thorough run");
}

fn cache_hides_nothing() {
    assert_eq!(failures(&run(suite("cached", &["crash.commit"]))), ["crash.commit"]);
}

fn untouched_folder() {
    let suite = sessionproof::Suite::new()
        .adapter(&serving("nowhere"))
        .rule("power.create")
        .require("power");
    let report = suite.run().unwrap();
    assert_eq!(
        report.backends[0].results[0].detail,
        "not measured: the process changed no file in the folder"
    );
    assert_eq!(report.exit_status(), 1);
}

type Connect = fn(&Path) -> Result<Box<dyn SessionRepo>>;

struct Quirky(Connect);

pub fn store(name: &str) -> Option<Arc<dyn Backend>> {
    let connect: Connect = match name {
        "absolute" => absolute,
        "pid-lock" => pid_lock,
        "lease" => lease,
        "nested" => nested,
        "exits" => |dir| Ok(Box::new(Wrapped { inner: segments(dir)?, lock: None, exits: true })),
        "cached" => |dir| Ok(Box::new(Cached { dir: dir.to_owned(), saves: true })),
        "nowhere" => |dir| Ok(Box::new(Cached { dir: dir.to_owned(), saves: false })),
        _ => return None,
    };
    Some(Arc::new(Quirky(connect)))
}

impl Backend for Quirky {
    fn name(&self) -> String {
        "quirky".to_owned()
    }

    fn claims(&self) -> Claims {
        Claims::new(Durability::Power)
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        self.0(&place.dir)
    }
}

fn segments(dir: &Path) -> Result<Box<dyn SessionRepo>> {
    Segments.connect(&Place::new(dir, ""))
}

/// Finds its data through a file that holds an absolute path.
fn absolute(dir: &Path) -> Result<Box<dyn SessionRepo>> {
    let note = dir.join("location");
    match fs::read_to_string(&note).ok().as_deref().and_then(|text| text.strip_suffix('\n')) {
        Some(location) if !location.contains('\0') => segments(Path::new(location)),
        _ => {
            fs::write(note, format!("{}\n", dir.display()))?;
            segments(dir)
        }
    }
}

/// Makes a folder for its data, and never syncs that folder's name.
fn nested(dir: &Path) -> Result<Box<dyn SessionRepo>> {
    fs::create_dir_all(dir.join("data"))?;
    segments(&dir.join("data"))
}

fn pid_lock(dir: &Path) -> Result<Box<dyn SessionRepo>> {
    let lock = dir.join("lock");
    let holder = fs::read_to_string(&lock).unwrap_or_default();
    if holder.strip_suffix('\n').is_some_and(|pid| Path::new("/proc").join(pid).exists()) {
        return Err(Error::new(ErrorKind::Busy, "the holder of the lock lives"));
    }
    fs::write(&lock, format!("{}\n", std::process::id()))?;
    Ok(Box::new(Wrapped { inner: segments(dir)?, lock: Some(lock), exits: false }))
}

fn lease(dir: &Path) -> Result<Box<dyn SessionRepo>> {
    let lock = dir.join("lock");
    let age =
        lock.metadata().and_then(|it| it.modified()).map(|it| it.elapsed().unwrap_or_default());
    if age.is_ok_and(|age| age < Duration::from_secs(60)) {
        return Err(Error::new(ErrorKind::Busy, "the lock is fresh"));
    }
    File::create(&lock)?;
    Ok(Box::new(Wrapped { inner: segments(dir)?, lock: Some(lock), exits: false }))
}

struct Wrapped {
    inner: Box<dyn SessionRepo>,
    lock: Option<PathBuf>,
    exits: bool,
}

impl SessionRepo for Wrapped {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        match self.inner.commit(session, writes) {
            Err(_) if self.exits => std::process::exit(1),
            result => result,
        }
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        self.inner.entries(session)
    }

    fn disconnect(&mut self) -> Result<()> {
        Ok(self.lock.iter().try_for_each(fs::remove_file)?)
    }
}

/// Answers from a cache that outlives its connections, and saves only at a disconnect.
struct Cached {
    dir: PathBuf,
    saves: bool,
}

type Sessions = HashMap<String, Vec<Entry>>;

impl Cached {
    fn with<T>(&self, act: impl FnOnce(&mut Sessions) -> T) -> T {
        static CACHE: LazyLock<Mutex<HashMap<PathBuf, Sessions>>> = LazyLock::new(Mutex::default);
        let saved = || serde_json::from_slice(&fs::read(self.dir.join("saved")).ok()?).ok();
        act(CACHE
            .lock()
            .unwrap()
            .entry(self.dir.clone())
            .or_insert_with(|| saved().unwrap_or_default()))
    }
}

impl SessionRepo for Cached {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        let entries = writes
            .iter()
            .filter_map(|it| if let Write::Entry(entry) = it { Some(entry.clone()) } else { None });
        self.with(|sessions| sessions.entry(session.to_owned()).or_default().extend(entries));
        Ok(None)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        Ok(self.with(|sessions| sessions.get(session).cloned().unwrap_or_default()))
    }

    fn disconnect(&mut self) -> Result<()> {
        if self.saves {
            fs::write(self.dir.join("draft"), self.with(|sessions| serde_json::to_vec(sessions))?)?;
            fs::rename(self.dir.join("draft"), self.dir.join("saved"))?;
        }
        Ok(())
    }
}
