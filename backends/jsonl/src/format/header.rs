//! Line 1 of a session file.

use std::path::Path;

use serde::{Deserialize, Serialize};
use sessionproof_core::{ErrorKind, Meta, Result};

use super::frame;
use crate::refuse;

/// The newest format. A file has version 1, which earlier releases read, until it needs more.
const VERSION: u64 = 2;

/// Leaves room for every write that a file could hold, so numbers never overflow.
const MAX_NEXT: u64 = 1 << 63;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Header {
    version: u64,
    id: String,
    created: u64,
    forked_from: Option<String>,
    /// The number of the first write appended to this file.
    pub(crate) next: u64,
    /// How many lines were published along with the header. No crash can tear those.
    pub(crate) base: u64,
    /// For people: the file's name holds only a hash of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<String>,
}

/// All that is assumed of a later version's header.
#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

impl Header {
    pub(crate) fn new(meta: Meta, created: u64, next: u64, base: usize) -> Self {
        let Meta { id, forked_from, .. } = meta;
        Self { version: 1, id, created, forked_from, next, base: base as u64, owner: None }
    }

    pub(crate) fn allows_edits(&self) -> bool {
        self.version >= 2
    }

    /// The header of the same file in the newest format.
    pub(crate) fn upgraded(&self) -> Self {
        Self { version: VERSION, ..self.clone() }
    }

    pub(crate) fn meta(&self) -> Meta {
        Meta::new(&self.id, self.forked_from.clone())
    }

    pub(crate) fn encode(&self, owner: Option<&str>) -> Result<String> {
        let owned = owner.map(|owner| Self { owner: Some(owner.into()), ..self.upgraded() });
        let object = serde_json::to_string(owned.as_ref().unwrap_or(self))?;
        Ok(frame::seal(&object[1..object.len() - 1], false))
    }

    pub(crate) fn decode(line: &[u8], path: &Path, number: u64) -> Result<Self> {
        let corrupt =
            |why: &str| refuse(ErrorKind::Corrupt, path, number, format!("bad header: {why}"));
        let intact = frame::unseal(line);
        if let Ok(Versioned { version }) = serde_json::from_slice(line)
            && version > VERSION
        {
            let newer = format!(
                "format version {version} is newer than version {VERSION}, which this build reads"
            );
            return Err(match intact {
                Ok(_) => refuse(ErrorKind::Unsupported, path, number, newer),
                Err(why) => corrupt(&format!("{why}, and {newer}")),
            });
        }
        intact.map_err(corrupt)?;
        let header: Self = serde_json::from_slice(line).map_err(|why| corrupt(&why.to_string()))?;
        if !(1..=VERSION).contains(&header.version) || !(1..=MAX_NEXT).contains(&header.next) {
            return Err(corrupt("its version or next sequence number is out of range"));
        }
        Ok(header)
    }
}
