use std::{fmt, fs::File, io, path::Path};

use crate::{model::Content, platform};

/// A copy of a file in memory, in which holes and pages of zeros take no room.
#[derive(Clone, Default)]
pub struct SparseFile(Content);

impl SparseFile {
    /// A file of this size that holds only zeros.
    pub fn zeros(size: u64) -> Self {
        let mut content = Content::default();
        content.resize(size);
        Self(content)
    }

    /// Reads a file. On Linux, its holes are skipped.
    pub fn read(path: &Path) -> io::Result<Self> {
        platform::read_sparse(&File::open(path)?, u64::MAX).map(Self)
    }

    /// Makes or replaces the file at `path`.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        self.0.save(&mut File::create(path)?)
    }

    /// The size, holes included.
    pub fn size(&self) -> u64 {
        self.0.len()
    }

    /// Puts bytes at an offset.
    pub fn write(&mut self, offset: u64, bytes: &[u8]) {
        self.0.write(offset, bytes);
    }

    /// The offset and bytes of each page that holds more than zeros, in order.
    pub fn pages(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.0.stored()
    }
}

impl fmt::Debug for SparseFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SparseFile").field("size", &self.size()).finish_non_exhaustive()
    }
}
