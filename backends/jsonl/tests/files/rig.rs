use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use sessionproof::{Backend, Clock, Entry, Error, ErrorKind, Place, Result, SessionRepo, Write};
use sessionproof_jsonl::Jsonl;
use tempfile::TempDir;

pub const NOW: u64 = 1_750_000_000_000;

struct Stopped;

impl Clock for Stopped {
    fn now(&self) -> u64 {
        NOW
    }
}

/// A folder, and the file of its session `s`.
pub struct Rig {
    pub dir: TempDir,
    pub path: PathBuf,
}

impl Rig {
    pub fn empty() -> Self {
        let dir = tempfile::tempdir().unwrap();
        Self { path: dir.path().join("s-s.jsonl"), dir }
    }

    /// Lines 2, 3 and 4 hold `e1`; `e2` and `e3`; and `e4`.
    pub fn three_commits() -> Self {
        let rig = Self::empty();
        let mut repo = rig.connect();
        repo.create("s").unwrap();
        for commit in [&[entry("e1")][..], &[entry("e2"), entry("e3")], &[entry("e4")]] {
            repo.commit("s", commit).unwrap();
        }
        rig
    }

    pub fn connect(&self) -> Box<dyn SessionRepo> {
        let store = Jsonl::new().clock(Arc::new(Stopped));
        store.connect(&Place::new(self.dir.path(), "test")).unwrap()
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(&self.path).unwrap()
    }

    pub fn lines(&self) -> Vec<Vec<u8>> {
        self.bytes().split_inclusive(|&byte| byte == b'\n').map(Vec::from).collect()
    }

    pub fn names(&self) -> Vec<String> {
        let items = fs::read_dir(self.dir.path()).unwrap();
        let mut names: Vec<_> =
            items.map(|item| item.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The entries' ids, as a new connection reads them.
    pub fn ids(&self) -> Result<Vec<String>> {
        Ok(self.connect().entries("s")?.into_iter().map(|entry| entry.id).collect())
    }

    pub fn ids_of(&self, file: &[u8]) -> Result<Vec<String>> {
        fs::write(&self.path, file).unwrap();
        self.ids()
    }

    /// Checks that reads and writes all refuse this file at `line`, and leave it alone.
    #[track_caller]
    pub fn refuses(&self, file: &[u8], kind: ErrorKind, line: usize) -> Error {
        let error = self.ids_of(file).unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        let place = format!("{}:{line}: ", self.path.display());
        assert!(error.message().starts_with(&place), "{error} is not at line {line}");

        let mut repo = self.connect();
        assert_eq!(repo.create("s").unwrap_err(), error);
        assert_eq!(repo.commit("s", &[entry("new")]).unwrap_err(), error);
        assert_eq!(repo.import("s", &[]).unwrap_err(), error);
        assert_eq!(repo.fork("s", "copy").unwrap_err(), error);
        assert_eq!(self.bytes(), file);
        error
    }
}

pub fn entry(id: &str) -> Write {
    Entry::new(id, None, "message", r#"{"text":"héllo"}"#).into()
}

/// An intact line, made from the format's description rather than by the store.
pub fn seal(body: &[u8]) -> Vec<u8> {
    let size = body.len();
    let mut line = format!(r#"{{"size":{size},"#).into_bytes();
    line.extend(body);
    line.extend(format!(r#","check":"{size}-"#).bytes());
    line.extend(format!("{:08x}\"}}\n", crc32fast::hash(&line)).bytes());
    line
}
