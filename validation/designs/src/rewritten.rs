//! A file for each session, written anew and renamed at each change.

use std::fs;
use std::path::PathBuf;

use sessionproof::{Backend, Claims, Place, Result, SessionRepo};

use crate::files::{name_of, publish, read_if_there, sync_folder};
use crate::shelf::{self, Repo, Shelf};

/// Keeps each session in one file, which every change replaces by a rename.
pub struct Rewritten;

impl Backend for Rewritten {
    fn name(&self) -> String {
        "rewritten".to_owned()
    }

    fn claims(&self) -> Claims {
        shelf::claims()
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        Ok(Box::new(Repo(Folder(place.dir.clone()))))
    }
}

struct Folder(PathBuf);

fn file_of(session: &str) -> Result<String> {
    Ok(name_of(session)? + ".json")
}

impl Shelf for Folder {
    fn get(&self, session: &str) -> Result<Option<Vec<u8>>> {
        // No session can have an id that was refused.
        file_of(session).map_or(Ok(None), |file| Ok(read_if_there(&self.0.join(file))?))
    }

    fn all(&self) -> Result<Vec<Vec<u8>>> {
        let mut documents = Vec::new();
        for file in fs::read_dir(&self.0)? {
            let path = file?.path();
            if path.extension().is_some_and(|it| it == "json") {
                documents.push(fs::read(path)?);
            }
        }
        Ok(documents)
    }

    fn put(&self, session: &str, document: &[u8]) -> Result<()> {
        Ok(publish(&self.0, &file_of(session)?, document)?)
    }

    fn remove(&self, session: &str) -> Result<()> {
        fs::remove_file(self.0.join(file_of(session)?))?;
        Ok(sync_folder(&self.0)?)
    }
}
