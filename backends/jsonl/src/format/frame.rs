//! The envelope of every line: `{"size":N,` body `,"check":"N-CRC"}`, in `[ ]` for several writes.
//!
//! The size stands at both ends, so that either end shows where the line's other end was. That
//! tells a torn last line from damage that has swallowed the newline between two commits.

use bstr::ByteSlice;

use super::cursor::Cursor;

const CHECK: &str = r#","check":""#;
const CRC_DIGITS: usize = 8;

/// The shape of a line.
#[derive(Clone, Copy)]
struct Frame {
    array: bool,
    size: usize,
}

impl Frame {
    /// The frame that the start of a line declares.
    fn from_start(line: &[u8]) -> Option<Self> {
        let mut cursor = Cursor(line);
        let array = cursor.skip("[").is_some();
        let size = cursor.skip(r#"{"size":"#)?.scalar()?;
        cursor.skip(",")?;
        Some(Self { array, size })
    }

    /// The frame that the end of a terminated line declares.
    fn from_end(line: &[u8]) -> Option<Self> {
        let line = without_ending(line)?;
        let array = line.ends_with(b"]");
        let rest = line.strip_suffix(Self { array, size: 0 }.close().as_bytes())?;
        let rest = rest.get(..rest.len().checked_sub(CRC_DIGITS)?)?.strip_suffix(b"-")?;
        let (rest, digits) = rest.split_at(rest.rfind_not_byteset(b"0123456789")? + 1);
        let size = Cursor(digits).scalar()?;
        rest.ends_with(CHECK.as_bytes()).then_some(Self { array, size })
    }

    fn open(self) -> &'static str {
        if self.array { r#"[{"size":"# } else { r#"{"size":"# }
    }

    fn close(self) -> &'static str {
        if self.array { "\"}]" } else { "\"}" }
    }

    /// The length of `N,` and of `N-`.
    fn size_field(self) -> usize {
        self.size.checked_ilog10().unwrap_or(0) as usize + 2
    }

    fn body_start(self) -> usize {
        self.open().len() + self.size_field()
    }

    /// The whole line's length, without its ending.
    fn length(self) -> usize {
        let trailer = CHECK.len() + self.size_field() + CRC_DIGITS + self.close().len();
        self.size.saturating_add(self.body_start() + trailer)
    }
}

/// Makes a terminated line of a body.
pub(crate) fn seal(body: &str, array: bool) -> String {
    let frame = Frame { array, size: body.len() };
    let size = frame.size.to_string();
    let mut line = String::with_capacity(frame.length() + 1);
    line.extend([frame.open(), &size, ",", body, CHECK, &size, "-"]);
    let crc = format!("{:08x}", crc32fast::hash(line.as_bytes()));
    line.extend([&crc, frame.close(), "\n"]);
    line
}

/// The body of an intact line and where it starts, or what is wrong with the line. Its size and
/// checksum show that it is whole, so it may lack its newline.
pub(crate) fn unseal(line: &[u8]) -> Result<(&[u8], usize), &'static str> {
    let frame = Frame::from_start(line).ok_or("the line does not start as a record does")?;
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    if line.len() != frame.length() || !line.ends_with(frame.close().as_bytes()) {
        return Err("the line does not end where it says it does");
    }
    let (covered, rest) = line.split_at(line.len() - frame.close().len() - CRC_DIGITS);
    // Compared as text, so that a digit whose case has changed is noticed too.
    if !rest.starts_with(format!("{:08x}", crc32fast::hash(covered)).as_bytes()) {
        return Err("the checksum does not match");
    }
    Ok((&line[frame.body_start()..][..frame.size], frame.body_start()))
}

/// Whether a crash could have made this of one append: a prefix of a line, with any parts zeroed,
/// and zeros after it. Only asked of a line that is not intact.
pub(crate) fn is_torn(line: &[u8]) -> bool {
    let line = without_padding(line);
    let text = without_ending(line);
    let mut declared = Frame::from_start(line).into_iter().chain(Frame::from_end(line));
    (text.is_none() || line.contains(&0))
        && declared.all(|frame| text.unwrap_or(line).len() <= frame.length())
}

/// The last line of a file without the zeros that a crash may have left after it.
pub(crate) fn without_padding(line: &[u8]) -> &[u8] {
    &line[..line.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

/// Whether this is an empty line, such as an editor may add.
pub(crate) fn is_blank(line: &[u8]) -> bool {
    without_ending(line).is_some_and(<[u8]>::is_empty)
}

/// A terminated line without its LF, or the CRLF that an editor or git has made of it.
fn without_ending(line: &[u8]) -> Option<&[u8]> {
    line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n"))
}
