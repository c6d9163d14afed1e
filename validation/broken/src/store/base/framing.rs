//! Two ways to tell the records of a file apart.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Framing {
    /// A record a line, with no checksum.
    Lines,
    /// The length, its checksum, the record's checksum, and the record. Numbers take four bytes.
    Frames,
}

/// What the next bytes of a file hold.
pub(crate) enum Next<'a> {
    /// A record, and the bytes that it takes with its framing.
    Whole(&'a [u8], usize),
    /// A record that fails its checksum.
    Damaged(&'a [u8], usize),
    DamagedLength,
    Torn,
}

const HEAD: usize = 12;

impl Framing {
    pub fn frame(self, record: &[u8]) -> Vec<u8> {
        let length = (record.len() as u32).to_le_bytes();
        let sum = |bytes| crc32fast::hash(bytes).to_le_bytes();
        match self {
            Self::Lines => [record, b"\n"].concat(),
            Self::Frames => [&length, &sum(&length), &sum(record), record].concat(),
        }
    }

    pub fn next(self, bytes: &[u8]) -> Next<'_> {
        if self == Self::Lines {
            let end = bytes.iter().position(|byte| *byte == b'\n');
            return end.map_or(Next::Torn, |end| Next::Whole(&bytes[..end], end + 1));
        }
        let Some(&[length, length_sum, sum]) = bytes.as_chunks().0.first_chunk() else {
            return Next::Torn;
        };
        let matches = |bytes, sum| crc32fast::hash(bytes) == u32::from_le_bytes(sum);
        match bytes[HEAD..].get(..u32::from_le_bytes(length) as usize) {
            _ if !matches(&length[..], length_sum) => Next::DamagedLength,
            None => Next::Torn,
            Some(record) if matches(record, sum) => Next::Whole(record, HEAD + record.len()),
            Some(record) => Next::Damaged(record, HEAD + record.len()),
        }
    }
}
