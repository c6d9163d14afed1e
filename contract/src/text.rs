//! Text from a store or a user, made fit to show.

use std::io::BufRead;

use crate::secrets::masked;

/// The most characters of a step that a history shows.
pub(crate) const STEP_WIDTH: usize = 110;

/// Masks secrets, and is [`escaped`].
pub fn printable(text: &str) -> String {
    escaped(&masked(text))
}

/// Escapes what a terminal would act on or hide, but for line breaks.
pub fn escaped(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let hidden = matches!(c, '\u{a0}' | '\u{300}'..='\u{36f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
        if hidden || (c.is_control() && c != '\n') {
            shown.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            shown.push(c);
        }
    }
    shown
}

/// At most `limit` characters on one line: the start and the end of the text.
pub(crate) fn shortened(text: &str, limit: usize) -> String {
    let text = &masked(text);
    let kept = if text.chars().nth(limit).is_none() {
        text.to_owned()
    } else {
        let head: String = text.chars().take(limit * 2 / 3).collect();
        let tail = text.char_indices().nth_back(limit / 3).map_or(0, |(at, _)| at);
        format!("{head}…{}", &text[tail..])
    };
    kept.replace('\n', "\\n")
}

/// The end of a process's output as text. If its start was `cut` off, the first word goes too,
/// since the remains of a secret cannot be recognised.
pub(crate) fn end_of_output(bytes: &[u8], cut: bool) -> String {
    let first_word = bytes.iter().take_while(|it| cut && !it.is_ascii_whitespace()).count();
    String::from_utf8_lossy(&bytes[first_word.min(bytes.len() / 2)..]).into_owned()
}

/// "1 rule", "2 rules".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What [`read_line`] found.
pub(crate) enum Line {
    Read(Vec<u8>),
    TooLong,
    End,
}

/// Reads one line of at most `limit` bytes, without its line break or a byte order mark.
pub(crate) fn read_line(reader: &mut impl BufRead, limit: usize) -> std::io::Result<Line> {
    let mut line = Vec::new();
    if std::io::Read::take(reader, limit as u64 + 1).read_until(b'\n', &mut line)? == 0 {
        return Ok(Line::End);
    }
    if line.pop_if(|last| *last == b'\n').is_none() && line.len() > limit {
        return Ok(Line::TooLong);
    }
    line.pop_if(|last| *last == b'\r');
    if line.starts_with("\u{feff}".as_bytes()) {
        line.drain(..3);
    }
    Ok(Line::Read(line))
}

/// A message as a sentence, with a capital and a full stop.
pub(crate) fn sentence(message: &str) -> String {
    let mut chars = message.chars();
    let first: String = chars.next().into_iter().flat_map(char::to_uppercase).collect();
    let stop = if message.contains('\n') || message.ends_with('.') { "" } else { "." };
    format!("{first}{}{stop}", chars.as_str())
}

/// A repeated name gets `-2`, `-3` and so on.
pub(crate) fn distinct(plain: Vec<String>) -> Vec<String> {
    let distinct =
        |(at, name): (usize, &String)| match plain[..at].iter().filter(|it| *it == name).count() {
            0 => name.clone(),
            earlier => format!("{name}-{}", earlier + 1),
        };
    plain.iter().enumerate().map(distinct).collect()
}

#[cfg(test)]
mod tests {
    use super::{end_of_output, printable, shortened};
    use crate::secrets::SECRET_PREFIX;

    #[test]
    fn a_password_is_masked_before_its_text_is_cut() {
        let url = format!("redis://default:{SECRET_PREFIX}0123456789abcdef@127.0.0.1");
        assert_eq!(printable(&url), "redis://default:***@127.0.0.1");
        assert!((10..60).all(|limit| !shortened(&url, limit).contains("ef@")));
        assert_eq!(end_of_output(b"cdef@host is not there", true), " is not there");
    }
}
