//! A session's file: a line with its identity, and then a line with a checksum for each commit.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sessionproof::{Entry, Error, ErrorKind, Meta, Result, Write};

use super::flaw::{Flaw, Planted, Work};

/// How far back a flawed reader looks for the end of the last whole record.
const TAIL_SCAN: usize = 4096;

#[derive(Clone)]
pub(super) struct Log {
    pub meta: Meta,
    pub writes: Vec<Write>,
    pub commits: usize,
    /// The length of the whole records, if a torn one follows them.
    pub torn_at: Option<u64>,
}

impl Log {
    pub fn new(meta: Meta, writes: Vec<Write>) -> Self {
        Self { meta, writes, commits: 0, torn_at: None }
    }

    /// `earlier` are bytes that were parsed before, and their log. What starts with them is parsed
    /// only from there on.
    pub fn parse(bytes: &[u8], earlier: Option<(Vec<u8>, Self)>, planted: Planted) -> Result<Self> {
        let has = |flaw| planted.has(Work::Read, flaw);
        if has(Flaw::StrictUtf8) && str::from_utf8(bytes).is_err() {
            return Err(corrupt("the log is not UTF-8"));
        }
        let (mut length, mut log) = match earlier {
            Some((start, log)) if log.torn_at.is_none() && bytes.starts_with(&start) => {
                (start.len(), log)
            }
            _ => {
                let header =
                    bytes.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
                let meta = decode(header).ok_or_else(|| corrupt("the log has no header"))?;
                (header.len(), Self::new(meta, Vec::new()))
            }
        };
        for line in bytes[length..].split_inclusive(|byte| *byte == b'\n') {
            let Some(writes) = decode::<Vec<Write>>(line) else {
                if (has(Flaw::TrustsNewline) && line.ends_with(b"\n"))
                    || (has(Flaw::ShortTailScan) && line.len() > TAIL_SCAN)
                {
                    return Err(corrupt("a record is damaged"));
                }
                log.torn_at = Some(length as u64);
                break;
            };
            log.writes.extend(writes);
            log.commits += 1;
            length += line.len();
        }
        Ok(log)
    }

    /// The whole file, with all the writes in one record.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok([encode(&self.meta)?, encode(&self.writes)?].concat())
    }

    pub fn entries(self) -> Vec<Entry> {
        self.writes
            .into_iter()
            .filter_map(|it| if let Write::Entry(entry) = it { Some(entry) } else { None })
            .collect()
    }
}

pub(super) fn encode(record: &(impl Serialize + ?Sized)) -> Result<Vec<u8>> {
    let json = serde_json::to_string(record)?;
    Ok(format!("{:08x} {json}\n", crc32fast::hash(json.as_bytes())).into_bytes())
}

fn decode<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let (checksum, json) = str::from_utf8(line).ok()?.strip_suffix('\n')?.split_once(' ')?;
    (u32::from_str_radix(checksum, 16) == Ok(crc32fast::hash(json.as_bytes())))
        .then(|| serde_json::from_str(json).ok())?
}

pub(super) fn corrupt(message: &str) -> Error {
    Error::new(ErrorKind::Corrupt, message)
}
