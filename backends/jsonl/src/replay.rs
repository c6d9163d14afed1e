//! From the lines of a file to the state of its session.

use std::io::BufRead;
use std::path::Path;

use bstr::io::BufReadExt;
use sessionproof_core::{ErrorKind, Result};
use sessionproof_state::Session;

use crate::format::cursor::Cursor;
use crate::format::header::Header;
use crate::format::{edit, frame, record};
use crate::payloads::Span;
use crate::{failed, refuse};

const BOM: &[u8] = "\u{feff}".as_bytes();

/// A session as the good prefix of its file gives it. After an error it must be thrown away.
pub(crate) struct Replay {
    pub(crate) header: Header,
    pub(crate) session: Session<Span>,
    /// Where the header ends.
    pub(crate) start: u64,
    /// The length of the good prefix.
    pub(crate) end: u64,
    /// Where the last appended line starts; `end` if there is none.
    pub(crate) last_append: u64,
    /// The last line of the good prefix is whole, but has no newline.
    pub(crate) is_unterminated: bool,
    pub(crate) lines: u64,
    /// The lines that hold a commit.
    records: u64,
    last_seq: u64,
}

impl Replay {
    /// Reads the header only.
    pub(crate) fn start(reader: &mut impl BufRead, path: &Path) -> Result<Self> {
        let (mut end, mut lines) = (0, 0);
        let (header, is_unterminated) = loop {
            let mut line = Vec::new();
            reader.read_until(b'\n', &mut line).map_err(failed(path))?;
            let line = frame::without_padding(&line);
            end += line.len() as u64;
            lines += 1;
            let line = line.strip_prefix(BOM).unwrap_or(line);
            if !frame::is_blank(line) {
                break (Header::decode(line, path, lines)?, !line.ends_with(b"\n"));
            }
        };
        let session = Session::new(header.next);
        Ok(Self {
            header,
            session,
            start: end,
            end,
            last_append: end,
            is_unterminated,
            lines,
            records: 0,
            last_seq: 0,
        })
    }

    /// Reads on from `end`. What lies past `end` afterwards is a torn tail.
    pub(crate) fn resume(&mut self, mut reader: impl BufRead, path: &Path) -> Result<()> {
        let (mut torn, mut damage) = (None, None);
        let each_line = |line: &[u8]| {
            let text = frame::without_padding(line);
            match (torn, frame::unseal(text)) {
                _ if text.is_empty() => {}
                // A line is only torn if nothing was written after it.
                (Some(why), _) => damage = Some(String::from(why)),
                _ if self.is_unterminated && frame::is_blank(line) => self.terminate(line.len()),
                _ if self.is_unterminated => damage = Some("the line before has no end".into()),
                (None, Ok((body, start))) => {
                    damage = self.apply(body, start, text.len()).err();
                    self.is_unterminated = !text.ends_with(b"\n");
                }
                (None, Err(_)) if frame::is_blank(line) => self.pass(line.len()),
                (None, Err(why)) if frame::is_torn(line) => torn = Some(why),
                (None, Err(why)) => damage = Some(why.into()),
            }
            Ok(damage.is_none())
        };
        reader.for_byte_record_with_terminator(b'\n', each_line).map_err(failed(path))?;
        damage.map_or(Ok(()), |why| Err(refuse(ErrorKind::Corrupt, path, self.lines + 1, why)))
    }

    /// Refuses a file that has lost some of the lines it was published with.
    pub(crate) fn check_whole(&self, path: &Path) -> Result<()> {
        if self.in_base() {
            let why = "the log that the file was created with is cut short or damaged";
            return Err(refuse(ErrorKind::Corrupt, path, self.lines + 1, why));
        }
        Ok(())
    }

    /// Whether the next line is one that was published with the header.
    fn in_base(&self) -> bool {
        self.records < self.header.base
    }

    /// Applies the next line, which is `length` bytes long and has its body at `start`.
    pub(crate) fn apply(&mut self, body: &[u8], start: usize, length: usize) -> Result<(), String> {
        let body_end = self.end + (start + body.len()) as u64;
        let mut cursor = Cursor(body);
        loop {
            let (seq, time, kind) =
                record::stamp(&mut cursor).ok_or("a record lacks its number, time or kind")?;
            let next = self.session.next_seq();
            let in_order =
                if self.in_base() { self.last_seq < seq && seq < next } else { seq == next };
            if !in_order {
                return Err(format!("sequence number {seq} is out of order"));
            }
            let line = self.lines + 1;
            let span =
                |stored, past: &Cursor| Span::new(stored, body_end - past.0.len() as u64, line);
            let applied = if self.header.allows_edits() && !self.in_base() && edit::is_edit(&kind) {
                let edit = edit::decode(&kind, &mut cursor, span);
                self.session.edit(edit.ok_or_else(|| format!("malformed {kind} record"))?, time)
            } else {
                let record::Record { write, stored } = record::decode(&kind, &mut cursor)?;
                self.session.apply(&write, seq, time, |_| span(stored, &cursor))
            };
            applied.map_err(|why| why.message().to_owned())?;
            self.last_seq = seq;
            if cursor.0.is_empty() {
                break;
            }
            cursor.skip(record::SEPARATOR).ok_or("a record has fields that its kind does not")?;
        }
        self.last_append = if self.in_base() { self.end + length as u64 } else { self.end };
        self.records += 1;
        self.pass(length);
        Ok(())
    }

    /// Takes in the `length` bytes that have ended an unterminated line.
    pub(crate) fn terminate(&mut self, length: usize) {
        for offset in [&mut self.start, &mut self.last_append] {
            *offset += if *offset == self.end { length as u64 } else { 0 };
        }
        self.end += length as u64;
        self.is_unterminated = false;
    }

    fn pass(&mut self, length: usize) {
        self.end += length as u64;
        self.lines += 1;
    }
}
