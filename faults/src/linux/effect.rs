//! Turns a call that has ended into a change of the disk model, and cuts writes short.

use std::{
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use super::{
    folder::{Folder, unreadable},
    ptrace::{self, Syscall},
    tracee::Tracee,
};
use crate::{
    Attributes, Call, NotMeasured,
    event::Detail,
    model::{Binding, Change, Content, DataChange, Node, NodeId},
};

const MAX_VECTORS: u64 = 1024;

/// What a call does if it succeeds.
pub enum Effect {
    Known(Change),
    /// `may_block` is for a copy from a pipe or socket, which must not keep other calls waiting.
    Write {
        node: NodeId,
        fd: u64,
        length: Length,
        may_block: bool,
    },
    /// Something new is at `path`: just made, or moved in from outside.
    Arrival {
        path: PathBuf,
        also: Option<Binding>,
    },
    /// The result is the descriptor of a new file with no name.
    Nameless,
    /// The file that `path` leads to has new attributes.
    Attributes {
        node: NodeId,
        path: PathBuf,
    },
}

/// Where a write's length is given.
#[derive(Clone, Copy)]
pub enum Length {
    Buffer {
        address: u64,
        len: u64,
    },
    Vectors {
        address: u64,
        count: u64,
    },
    /// In the argument with this index; the bytes come from another descriptor.
    Copy {
        index: usize,
    },
}

/// What to put back after a shortened write: programs rely on their arguments being left alone.
pub struct Shortened {
    argument: (usize, u64),
    memory: Option<(u64, u64)>,
}

impl Length {
    /// The address and length of each piece.
    pub fn buffers(self, tracee: Tracee) -> io::Result<Vec<(u64, u64)>> {
        Ok(match self {
            Self::Buffer { address, len } => vec![(address, len)],
            Self::Vectors { address, count } => {
                let words = tracee.words(address, count.min(MAX_VECTORS) * 2)?;
                words.as_chunks().0.iter().map(|&[address, len]| (address, len)).collect()
            }
            Self::Copy { .. } => Vec::new(),
        })
    }

    pub fn shorten(self, tracee: Tracee, syscall: Syscall, mut keep: u64) -> io::Result<Shortened> {
        let mut memory = None;
        let (index, value) = match self {
            Self::Buffer { .. } => (2, keep),
            Self::Copy { index } => (index, keep),
            Self::Vectors { address, .. } => {
                let mut count = 0;
                for (_, len) in self.buffers(tracee)? {
                    count += 1;
                    if keep <= len {
                        let len_field = address + count * 16 - 8;
                        ptrace::poke(tracee.0, len_field, keep)?;
                        memory = Some((len_field, len));
                        break;
                    }
                    keep -= len;
                }
                (2, count)
            }
        };
        ptrace::set_argument(tracee.0, index, value)?;
        Ok(Shortened { argument: (index, syscall.args[index]), memory })
    }
}

impl Shortened {
    pub fn undo(self, tracee: Tracee) -> io::Result<()> {
        if let Some((address, word)) = self.memory {
            ptrace::poke(tracee.0, address, word)?;
        }
        ptrace::set_argument(tracee.0, self.argument.0, self.argument.1)
    }
}

impl Effect {
    /// The change made by `call`, which returned `result`.
    pub fn complete(
        self,
        folder: &mut Folder,
        tracee: Tracee,
        call: &mut Call,
        result: u64,
    ) -> Result<Change, NotMeasured> {
        match self {
            Self::Known(change) => {
                if let Change::SyncAll = change {
                    folder.drafts.synced_everything();
                }
                Ok(change)
            }
            Self::Write { node, fd, length, .. } => {
                let Detail::Data { offset, len, bytes, synced } = &mut call.detail else {
                    return Ok(Change::None);
                };
                folder.spend(result)?;
                if matches!(length, Length::Copy { .. }) || result > *len {
                    let mut copied = vec![0; result as usize];
                    File::open(tracee.descriptor(fd))
                        .and_then(|file| file.read_exact_at(&mut copied, *offset))
                        .map_err(|error| unreadable(&call.path, error))?;
                    *bytes = copied.into();
                } else if result < *len {
                    *bytes = bytes[..result as usize].into();
                }
                *len = result;
                let write =
                    DataChange::Write { offset: *offset, bytes: bytes.clone(), synced: *synced };
                Ok(if result == 0 { Change::None } else { Change::Data(node, write) })
            }
            Self::Arrival { path, also } => {
                let node = if call.verb == "create" {
                    // A file may be created with a mode that forbids reading it.
                    new_file(folder, &path)?
                } else {
                    folder.import(&path)?
                };
                Ok(Change::Names(
                    also.into_iter().chain(folder.binding(&path, Some(node))).collect(),
                ))
            }
            Self::Nameless => new_file(folder, &tracee.descriptor(result)).map(|_| Change::None),
            Self::Attributes { node, path } => Attributes::read(&path)
                .map(|attributes| Change::Attributes(node, attributes))
                .map_err(|error| unreadable(&path, error)),
        }
    }

    /// The change made by a call that failed.
    pub fn failure(&self) -> Change {
        match self {
            Self::Known(Change::Sync(node, _) | Change::SyncRange(node, _)) => {
                Change::FailedSync(*node)
            }
            _ => Change::None,
        }
    }
}

fn new_file(folder: &mut Folder, path: &Path) -> Result<NodeId, NotMeasured> {
    let failed = |error| unreadable(path, error);
    let node = Node::File(Content::default(), Attributes::read(path).map_err(failed)?);
    Ok(folder.add(&path.metadata().map_err(failed)?, node))
}
