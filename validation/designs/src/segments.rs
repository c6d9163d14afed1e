//! A folder for each session, and in it a numbered file for each commit.

use std::fs;
use std::path::{Path, PathBuf};

use sessionproof::{
    Backend, Capability, Claims, Durability, Entry, Place, Receipt, Result, SessionRepo, Write,
};

use crate::files::{name_of, publish, sync_folder};
use crate::shelf::entries_of;

/// Keeps each commit in a file of its own, and offers only `commit` and `entries`.
pub struct Segments;

impl Backend for Segments {
    fn name(&self) -> String {
        "segments".to_owned()
    }

    fn claims(&self) -> Claims {
        Claims::new(Durability::Power).with([Capability::AtomicCommit])
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        Ok(Box::new(Repo(place.dir.clone())))
    }
}

struct Repo(PathBuf);

/// The numbers of a session's commits, in order.
fn commits(folder: &Path) -> Result<Vec<u64>> {
    let mut numbers = Vec::new();
    for file in fs::read_dir(folder)? {
        numbers.extend(file?.file_name().to_str().and_then(|name| name.parse::<u64>().ok()));
    }
    numbers.sort_unstable();
    Ok(numbers)
}

impl SessionRepo for Repo {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        let (folder, bytes) =
            (self.0.join(name_of(session)?), serde_json::to_vec(&entries_of(writes)?)?);
        fs::create_dir_all(&folder)?;
        let last = commits(&folder)?.pop();
        // The folder may be there from a first commit that failed at this very sync.
        if last.is_none() {
            sync_folder(&self.0)?;
        }
        publish(&folder, &(last.unwrap_or(0) + 1).to_string(), &bytes)?;
        Ok(None)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        if let Some(folder) =
            name_of(session).ok().map(|name| self.0.join(name)).filter(|it| it.exists())
        {
            for number in commits(&folder)? {
                entries.extend(serde_json::from_slice::<Vec<Entry>>(&fs::read(
                    folder.join(number.to_string()),
                )?)?);
            }
        }
        Ok(entries)
    }
}
