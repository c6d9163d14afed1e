//! Reads the fields of a line in their fixed order.
//!
//! A general JSON parser would have to walk every payload to find its end. This skips it by its
//! stated length, which is most of the speed of opening a long log.

use std::str::FromStr;

use bstr::ByteSlice;

/// The part of a line not yet read. Each method gives `None` if something else comes next.
pub(crate) struct Cursor<'a>(pub(crate) &'a [u8]);

impl<'a> Cursor<'a> {
    pub(crate) fn skip(&mut self, text: &str) -> Option<&mut Self> {
        self.0 = self.0.strip_prefix(text.as_bytes())?;
        Some(self)
    }

    pub(crate) fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    /// A number or a boolean.
    pub(crate) fn scalar<T: FromStr>(&mut self) -> Option<T> {
        let within = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let length = self.0.iter().take_while(within).count();
        str::from_utf8(self.take(length)?).ok()?.parse().ok()
    }

    pub(crate) fn string(&mut self) -> Option<String> {
        let inside = self.0.strip_prefix(b"\"")?;
        let (plain, rest) = inside.split_at(inside.find_byteset(b"\"\\")?);
        if let Some(rest) = rest.strip_prefix(b"\"") {
            self.0 = rest;
            return String::from_utf8(plain.to_vec()).ok();
        }
        let mut strings = serde_json::Deserializer::from_slice(self.0).into_iter();
        let text = strings.next()?.ok()?;
        self.take(strings.byte_offset())?;
        Some(text)
    }

    pub(crate) fn nullable<T>(&mut self, read: fn(&mut Self) -> Option<T>) -> Option<Option<T>> {
        if self.skip("null").is_some() { Some(None) } else { read(self).map(Some) }
    }
}
