//! A file's bytes, in shared pages, so that a state costs only what differs from its neighbours.

use std::{
    fs::File,
    io::{self, Seek, SeekFrom, Write},
    sync::{Arc, LazyLock, OnceLock},
};

use xxhash_rust::xxh3::xxh3_128;

const PAGE: usize = 4096;
const PAGES_PER_WRITE: usize = 16;

static ZEROS: LazyLock<Arc<Page>> =
    LazyLock::new(|| Arc::new(Page { bytes: [0; PAGE], hash: OnceLock::new() }));

#[derive(Clone)]
struct Page {
    bytes: [u8; PAGE],
    hash: OnceLock<u128>,
}

/// Bytes past `len` in the last page are always zero.
#[derive(Clone, Default)]
pub(crate) struct Content {
    len: usize,
    pages: Arc<Vec<Arc<Page>>>,
}

impl Content {
    pub fn new(bytes: &[u8]) -> Self {
        let mut content = Self::default();
        content.write(0, bytes);
        content
    }

    pub fn len(&self) -> u64 {
        self.len as u64
    }

    pub fn write(&mut self, offset: u64, mut bytes: &[u8]) {
        self.resize(self.len().max(offset + bytes.len() as u64));
        let mut at = offset as usize;
        while !bytes.is_empty() {
            let (head, rest) = bytes.split_at(bytes.len().min(PAGE - at % PAGE));
            self.page_mut(at / PAGE)[at % PAGE..][..head.len()].copy_from_slice(head);
            at += head.len();
            bytes = rest;
        }
    }

    pub fn resize(&mut self, len: u64) {
        let len = len as usize;
        if len.div_ceil(PAGE) != self.pages.len() {
            Arc::make_mut(&mut self.pages).resize_with(len.div_ceil(PAGE), || ZEROS.clone());
        }
        if len < self.len && !len.is_multiple_of(PAGE) {
            self.page_mut(len / PAGE)[len % PAGE..].copy_from_slice(&ZEROS.bytes[len % PAGE..]);
        }
        self.len = len;
    }

    fn page_mut(&mut self, index: usize) -> &mut [u8; PAGE] {
        let page = Arc::make_mut(&mut Arc::make_mut(&mut self.pages)[index]);
        page.hash.take();
        &mut page.bytes
    }

    /// Appends bytes that identify this content.
    pub fn fingerprint(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.len().to_le_bytes());
        for page in self.pages.iter() {
            out.extend_from_slice(&page.hash.get_or_init(|| xxh3_128(&page.bytes)).to_le_bytes());
        }
    }

    pub fn to_vec(&self) -> Vec<u8> {
        join(&self.pages, self.len)
    }

    /// Fills an empty file, leaving holes where nothing was ever written.
    pub fn save(&self, file: &mut File) -> io::Result<()> {
        let mut position = 0;
        for (index, pages) in self.pages.chunks(PAGES_PER_WRITE).enumerate() {
            if pages.iter().all(|page| Arc::ptr_eq(page, &ZEROS)) {
                continue;
            }
            let start = index * PAGES_PER_WRITE * PAGE;
            if start != position {
                file.seek(SeekFrom::Start(start as u64))?;
            }
            let bytes = join(pages, self.len - start);
            file.write_all(&bytes)?;
            position = start + bytes.len();
        }
        if position != self.len {
            file.set_len(self.len())?;
        }
        Ok(())
    }
}

fn join(pages: &[Arc<Page>], limit: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(pages.len() * PAGE);
    for page in pages {
        bytes.extend_from_slice(&page.bytes);
    }
    bytes.truncate(limit);
    bytes
}
