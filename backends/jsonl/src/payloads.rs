//! Entries' payloads, which stay in the file until they are read.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use sessionproof_core::{ErrorKind, Payload, Result};

use crate::format::record::Stored;
use crate::{failed, refuse};

/// Where a payload is, and the checksum it had when its line was verified.
#[derive(Debug)]
pub(crate) struct Span {
    pub(crate) offset: u64,
    length: usize,
    line: u64,
    crc: u32,
    quoted: bool,
}

impl Span {
    /// The span of a payload that ends at the offset `end`.
    pub(crate) fn new(stored: Stored, end: u64, line: u64) -> Self {
        let Stored { bytes, quoted } = stored;
        let (length, crc) = (bytes.len(), crc32fast::hash(bytes));
        Self { offset: end - length as u64, length, line, crc, quoted }
    }
}

/// Reads payloads, with few system calls when they are asked for in the file's order.
pub(crate) struct Payloads<'a> {
    reader: BufReader<&'a File>,
    path: &'a Path,
    position: Option<u64>,
    buffer: Vec<u8>,
}

impl<'a> Payloads<'a> {
    /// A reader for about `count` payloads.
    pub(crate) fn new(file: &'a File, path: &'a Path, count: usize) -> Self {
        let reader = BufReader::with_capacity(count.min(64) * 2048, file);
        Self { reader, path, position: None, buffer: Vec::new() }
    }

    pub(crate) fn fetch(&mut self, span: &Span) -> Result<Payload> {
        self.fill(span).map_err(failed(self.path))?;
        let stored = Stored { bytes: &self.buffer, quoted: span.quoted };
        stored.payload().filter(|_| crc32fast::hash(stored.bytes) == span.crc).ok_or_else(|| {
            refuse(ErrorKind::Corrupt, self.path, span.line, "an entry's payload is damaged")
        })
    }

    fn fill(&mut self, span: &Span) -> io::Result<()> {
        match self.position.take() {
            Some(position) => self.reader.seek_relative(span.offset as i64 - position as i64)?,
            None => drop(self.reader.seek(SeekFrom::Start(span.offset))?),
        }
        self.buffer.resize(span.length, 0);
        self.reader.read_exact(&mut self.buffer)?;
        self.position = Some(span.offset + span.length as u64);
        Ok(())
    }
}
