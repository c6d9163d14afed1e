//! A file's bytes, in shared pages, so that a state costs only what differs from its neighbours.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{self, Seek, SeekFrom, Write},
    ops::Range,
    sync::{Arc, OnceLock},
};

use xxhash_rust::xxh3::xxh3_128;

use super::DataChange;

/// The unit of the kernel's cache, and a file system's usual block.
pub(crate) const PAGE: u64 = 4096;
const ZEROS: [u8; PAGE as usize] = [0; PAGE as usize];
const BYTES_PER_WRITE: usize = 64 << 10;

#[derive(Clone)]
struct Page {
    bytes: [u8; PAGE as usize],
    hash: OnceLock<u128>,
}

/// A page of zeros is never stored, so holes cost nothing. Bytes past `len` are zero.
#[derive(Clone, Default)]
pub(crate) struct Content {
    len: u64,
    pages: Arc<BTreeMap<u64, Arc<Page>>>,
}

impl Content {
    pub fn len(&self) -> u64 {
        self.len
    }

    /// The memory that it takes.
    pub fn stored_bytes(&self) -> u64 {
        self.pages.len() as u64 * PAGE
    }

    pub fn write(&mut self, mut at: u64, mut bytes: &[u8]) {
        self.len = self.len.max(at + bytes.len() as u64);
        while !bytes.is_empty() {
            let (index, start) = (at / PAGE, (at % PAGE) as usize);
            let (head, rest) = bytes.split_at(bytes.len().min(ZEROS.len() - start));
            if self.page(index)[start..][..head.len()] != *head {
                let pages = Arc::make_mut(&mut self.pages);
                let blank = || Arc::new(Page { bytes: ZEROS, hash: OnceLock::new() });
                let page = Arc::make_mut(pages.entry(index).or_insert_with(blank));
                page.hash.take();
                page.bytes[start..][..head.len()].copy_from_slice(head);
                if page.bytes == ZEROS {
                    pages.remove(&index);
                }
            }
            at += head.len() as u64;
            bytes = rest;
        }
    }

    pub fn resize(&mut self, len: u64) {
        if len < self.len {
            Arc::make_mut(&mut self.pages).split_off(&len.div_ceil(PAGE));
            self.write(len, &ZEROS[..(len.next_multiple_of(PAGE) - len) as usize]);
        }
        self.len = len;
    }

    /// Makes one page what it is in `other`, and leaves the size alone.
    pub fn copy_page(&mut self, index: u64, other: &Self) {
        if let Some(room @ 1..) = self.len.checked_sub(index * PAGE) {
            self.write(index * PAGE, &other.page(index)[..room.min(PAGE) as usize]);
        }
    }

    fn page(&self, index: u64) -> &[u8; PAGE as usize] {
        self.pages.get(&index).map_or(&ZEROS, |page| &page.bytes)
    }

    /// The writes that make this range read as zeros.
    pub fn erasure(&self, range: Range<u64>) -> impl Iterator<Item = DataChange> {
        self.pages.range(range.start / PAGE..range.end.div_ceil(PAGE)).map(move |(index, _)| {
            let (from, to) = (range.start.max(index * PAGE), range.end.min((index + 1) * PAGE));
            DataChange::write(from, &ZEROS[..(to - from) as usize])
        })
    }

    /// The changes that turn this content into `later`.
    pub fn changes_to(&self, later: &Self) -> Vec<DataChange> {
        let indices: BTreeSet<_> = self.pages.keys().chain(later.pages.keys()).collect();
        let write = |index: &u64| {
            let room = later.len.saturating_sub(index * PAGE).min(PAGE) as usize;
            let (old, new) = (&self.page(*index)[..room], &later.page(*index)[..room]);
            let differs = |at: &usize| old[*at] != new[*at];
            let first = (old != new).then(|| (0..room).find(differs))??;
            let last = (0..room).rfind(differs)?;
            Some(DataChange::write(index * PAGE + first as u64, &new[first..=last]))
        };
        let mut changes: Vec<_> = indices.into_iter().filter_map(write).collect();
        if changes.last().map_or(0, |it| it.range().end).max(self.len) != later.len {
            changes.push(DataChange::Resize(later.len));
        }
        changes
    }

    /// Appends bytes that identify this content.
    pub fn fingerprint(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.len.to_le_bytes());
        out.extend_from_slice(&self.pages.len().to_le_bytes());
        for (index, page) in self.pages.iter() {
            out.extend_from_slice(&index.to_le_bytes());
            out.extend_from_slice(&page.hash.get_or_init(|| xxh3_128(&page.bytes)).to_le_bytes());
        }
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.len as usize];
        for (at, stored) in self.stored() {
            bytes[at as usize..][..stored.len()].copy_from_slice(stored);
        }
        bytes
    }

    /// Fills an empty file, leaving holes where there are only zeros.
    pub fn save(&self, file: &mut File) -> io::Result<()> {
        let mut writer = io::BufWriter::with_capacity(BYTES_PER_WRITE, &mut *file);
        let mut position = 0;
        for (at, stored) in self.stored() {
            if at != position {
                writer.seek(SeekFrom::Start(at))?;
            }
            writer.write_all(stored)?;
            position = at + stored.len() as u64;
        }
        writer.into_inner()?;
        if position == self.len { Ok(()) } else { file.set_len(self.len) }
    }

    /// The offset and bytes of each page that is not a hole.
    pub fn stored(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.pages.iter().map(|(index, page)| {
            (index * PAGE, &page.bytes[..(self.len - index * PAGE).min(PAGE) as usize])
        })
    }
}
