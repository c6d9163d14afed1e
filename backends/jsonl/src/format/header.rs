//! Line 1 of a session file.

use std::path::Path;

use serde::{Deserialize, Serialize};
use sessionproof_core::{ErrorKind, Meta, Result};

use super::frame;
use crate::refuse;

const VERSION: u64 = 1;

/// Leaves room for every write that a file could hold, so numbers never overflow.
const MAX_NEXT: u64 = 1 << 63;

#[derive(Debug, Serialize, Deserialize)]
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
}

/// All that is assumed of a later version's header.
#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

impl Header {
    pub(crate) fn new(meta: Meta, created: u64, next: u64, base: usize) -> Self {
        let Meta { id, forked_from, .. } = meta;
        Self { version: VERSION, id, created, forked_from, next, base: base as u64 }
    }

    pub(crate) fn meta(&self) -> Meta {
        Meta::new(&self.id, self.forked_from.clone())
    }

    pub(crate) fn encode(&self) -> Result<String> {
        let object = serde_json::to_string(self)?;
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
        if header.version != VERSION || !(1..=MAX_NEXT).contains(&header.next) {
            return Err(corrupt("its version or next sequence number is out of range"));
        }
        Ok(header)
    }
}
