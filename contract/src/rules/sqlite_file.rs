//! Counts the rows of a SQLite database from its bytes, by <https://sqlite.org/fileformat.html>.
//! This crate cannot link SQLite, which would clash with a user's own.

use std::collections::{BTreeMap, HashMap, HashSet};

pub(crate) const MAGIC: &[u8] = b"SQLite format 3\0";

const INDEX_INTERIOR: u8 = 2;
const TABLE_INTERIOR: u8 = 5;

/// The rows of each table, given a database and its write-ahead log. None if they do not parse.
pub(super) fn count_rows(database: &[u8], log: &[u8]) -> Option<BTreeMap<String, u64>> {
    let page_size = match number(database, 16, 2)? {
        1 => 1 << 16,
        size => Some(size).filter(|it| *it >= 512)?,
    };
    let mut pages: Pages = (1..).zip(database.chunks_exact(page_size)).collect();
    pages.extend(committed_frames(log, page_size));
    let mut counts = BTreeMap::new();
    for cell in rows(&pages, 1)? {
        if let Some((name, root)) = table(cell) {
            counts.insert(name, rows(&pages, root)?.len() as u64);
        }
    }
    Some(counts)
}

type Pages<'a> = HashMap<usize, &'a [u8]>;

/// Frames with other salts than the header's are left from before the log was last restarted.
fn committed_frames(log: &[u8], page_size: usize) -> impl Iterator<Item = (usize, &[u8])> {
    let frames = log.get(32..).unwrap_or_default().chunks_exact(24 + page_size);
    let mut frames: Vec<_> = frames.take_while(|it| it[8..16] == log[16..24]).collect();
    frames.truncate(frames.iter().rposition(|it| it[4..8] != [0; 4]).map_or(0, |at| at + 1));
    frames.into_iter().filter_map(|it| Some((number(it, 0, 4)?, &it[24..])))
}

/// Each cell of a b-tree that holds a row, up to the end of its page.
fn rows<'a>(pages: &Pages<'a>, root: usize) -> Option<Vec<&'a [u8]>> {
    let (mut found, mut waiting, mut seen) = (Vec::new(), vec![root], HashSet::new());
    while let Some(at) = waiting.pop() {
        let page = pages.get(&at).filter(|_| seen.insert(at))?;
        let header = if at == 1 { 100 } else { 0 };
        let is_interior = [INDEX_INTERIOR, TABLE_INTERIOR].contains(&page[header]);
        let pointers = header + if is_interior { 12 } else { 8 };
        for index in 0..number(page, header + 3, 2)? {
            let cell = page.get(number(page, pointers + 2 * index, 2)?..)?;
            waiting.extend(number(cell, 0, 4).filter(|_| is_interior));
            // A table `WITHOUT ROWID` is stored as an index, whose interior cells are rows too.
            found.extend((page[header] != TABLE_INTERIOR).then_some(cell));
        }
        waiting.extend(number(page, header + 8, 4).filter(|_| is_interior));
    }
    Some(found)
}

/// The name and the root page in a row of the schema, if that is a table's. SQLite's own are left out.
fn table(mut cell: &[u8]) -> Option<(String, usize)> {
    let (_length, _rowid) = (varint(&mut cell)?, varint(&mut cell)?);
    let mut types = cell;
    let mut values = cell.get(varint(&mut types)?..)?;
    let mut column = || {
        let length = match varint(&mut types)? {
            integer @ 0..=4 => integer,
            text => text.checked_sub(13)? / 2,
        };
        values.split_off(..length)
    };
    let [kind, name, _, root] = [column()?, column()?, column()?, column()?];
    let root = number(root, 0, root.len())?;
    (kind == b"table" && root > 1 && !name.starts_with(b"sqlite_"))
        .then(|| (String::from_utf8_lossy(name).into_owned(), root))
}

fn number(bytes: &[u8], at: usize, length: usize) -> Option<usize> {
    Some(bytes.get(at..at + length)?.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
}

fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let own = bytes.split_off(..=bytes.iter().position(|byte| *byte < 0x80)?)?;
    Some(own.iter().fold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7f)))
}
