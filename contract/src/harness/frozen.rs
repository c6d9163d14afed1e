//! The data of a release, as text files that can be committed.
//!
//! Each file is one history, in JSON Lines: a header, the calls with their results, the files that
//! the release left, and an end mark. The store's files are packed because Git would change their
//! line ends, drop their modes and empty folders, and choke on their names.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::folder::{Folder, PackedFile};
use crate::Claims;
use crate::layer::{Call, Reply};
use crate::text::{Line, read_line};
use crate::wire::message::{Greeting, decode_reply};

const FORMAT: u64 = 1;
const EXTENSION: &str = "jsonl";
const LINE_LIMIT_MIB: usize = 64;

/// A call that succeeded.
#[derive(Clone)]
pub(crate) struct Answered {
    pub owner: String,
    pub call: Call,
    pub reply: Reply,
}

/// What a release was told, and the folder that it left.
pub(crate) struct FrozenHistory {
    pub calls: Vec<Answered>,
    pub folder: Folder,
}

/// A frozen folder, read into memory so that no run can change it.
pub(crate) struct Frozen {
    pub path: PathBuf,
    pub claims: Claims,
    pub histories: BTreeMap<String, FrozenHistory>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "line", rename_all = "kebab-case")]
enum Record {
    Header { format: u64, release: Json },
    Call { owner: String, method: String, params: Json, result: Json },
    File(PackedFile),
    End,
}

impl FrozenHistory {
    pub fn write(&self, folder: &Path, name: &str, release: &Greeting) -> io::Result<()> {
        let mut records =
            vec![Record::Header { format: FORMAT, release: serde_json::to_value(release)? }];
        for Answered { owner, call, reply } in &self.calls {
            let (owner, method) = (owner.clone(), call.operation().wire.to_owned());
            records.push(Record::Call {
                owner,
                method,
                params: call.params()?,
                result: reply.encode()?,
            });
        }
        records.extend(self.folder.packed().map(Record::File).chain([Record::End]));
        let mut file = File::create_new(folder.join(name).with_extension(EXTENSION))?;
        for record in records {
            writeln!(file, "{}", serde_json::to_string(&record)?)?;
        }
        file.sync_all()
    }
}

impl Frozen {
    pub fn read(path: &Path) -> Result<Self, String> {
        let unreadable =
            |cause| format!("cannot read the frozen release {}: {cause}", path.display());
        let (mut claims, mut histories) = (None, BTreeMap::new());
        for file in fs::read_dir(path).map_err(unreadable)? {
            let file = file.map_err(unreadable)?.path();
            let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            if file.extension().is_some_and(|it| it == EXTENSION) && !name.starts_with('.') {
                let (own_claims, history) = read_history(&file)?;
                if *claims.get_or_insert_with(|| own_claims.clone()) != own_claims {
                    return Err(format!(
                        "{} holds histories of different releases",
                        path.display()
                    ));
                }
                histories.insert(name, history);
            }
        }
        let claims = claims.ok_or_else(|| {
            format!("{} holds no frozen release; make one with `--freeze`", path.display())
        })?;
        Ok(Self { path: path.to_owned(), claims, histories })
    }
}

fn read_history(path: &Path) -> Result<(Claims, FrozenHistory), String> {
    let unreadable = |cause| format!("cannot read {}: {cause}", path.display());
    let mut reader = BufReader::new(File::open(path).map_err(unreadable)?);
    let mut history = FrozenHistory { calls: Vec::new(), folder: Folder::default() };
    let mut claims = None;
    for number in 1.. {
        let at = |cause: &dyn std::fmt::Display| format!("{}:{number}: {cause}", path.display());
        let line = match read_line(&mut reader, LINE_LIMIT_MIB << 20).map_err(unreadable)? {
            Line::Read(line) if line.trim_ascii().is_empty() => continue,
            Line::Read(line) => line,
            Line::TooLong => {
                return Err(at(&format!("the line is longer than {LINE_LIMIT_MIB} MiB")));
            }
            Line::End => break,
        };
        match (serde_json::from_slice(&line).map_err(|cause| at(&cause))?, &claims) {
            (Record::Header { format: FORMAT, release }, None) => {
                let greeting = Greeting::deserialize(release).map_err(|cause| at(&cause))?;
                claims = Some(greeting.claims().map_err(|cause| at(&cause))?);
            }
            (Record::Header { format, .. }, None) => {
                return Err(at(&format!(
                    "this is format {format}, and this release reads format {FORMAT}"
                )));
            }
            (_, None) | (Record::Header { .. }, _) => {
                return Err(at(&"the header must come first, and once"));
            }
            (Record::Call { owner, method, params, .. }, Some(claims)) => {
                let call = Call::decode(&method, params)
                    .ok_or_else(|| at(&format!("there is no method {method:?}")))?;
                let call = call.map_err(|cause| at(&cause))?;
                let reply = decode_reply(&call, claims, &line).map_err(|cause| at(&cause))?;
                history.calls.push(Answered { owner, call, reply });
            }
            (Record::File(file), _) => history.folder.unpack(file).map_err(|cause| at(&cause))?,
            (Record::End, Some(claims)) => return Ok((claims.clone(), history)),
        }
    }
    Err(format!("{} is cut short: it has no end mark", path.display()))
}
