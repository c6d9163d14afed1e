//! JSON kept as text.

use std::fmt::{self, Write as _};
use std::sync::Arc;

use serde::de::{self, IgnoredAny, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Error, ErrorKind, Result};

/// JSON text, cheap to clone.
///
/// It is text, not a parsed value, because parsers round large integers and reject lone
/// surrogates and deep nesting, which a store must keep or refuse. `==` compares the text.
/// With serde it is a string that holds the JSON, as on the wire.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Payload(Arc<str>);

impl Payload {
    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Checks that the text is one JSON value, at any depth and with numbers of any size.
    /// The suite only sends valid payloads; a store in real use calls this on what it is given.
    ///
    /// # Errors
    /// [`ErrorKind::Invalid`], with the position of the mistake.
    pub fn validate(&self) -> Result<()> {
        match serde_json::from_str::<IgnoredAny>(&self.0) {
            Ok(_) => Ok(()),
            Err(cause) => Err(Error::new(ErrorKind::Invalid, format!("not JSON: {cause}"))),
        }
    }
}

impl From<String> for Payload {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl From<&str> for Payload {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Asked for bytes, serde_json lets a lone surrogate through.
        deserializer.deserialize_bytes(PayloadText)
    }
}

struct PayloadText;

impl Visitor<'_> for PayloadText {
    type Value = Payload;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string that holds JSON text")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Payload, E> {
        Ok(text.into())
    }

    /// A JavaScript or Python string may hold a bare lone surrogate. Its escape is the same value.
    fn visit_bytes<E: de::Error>(self, mut bytes: &[u8]) -> Result<Payload, E> {
        let mut text = String::new();
        loop {
            let valid = match str::from_utf8(bytes) {
                Ok(rest) if text.is_empty() => return Ok(rest.into()),
                Ok(rest) => return Ok((text + rest).into()),
                Err(cause) => cause.valid_up_to(),
            };
            let [0xED, high, low, rest @ ..] = &bytes[valid..] else {
                return Err(E::custom("a payload is not UTF-8"));
            };
            text.push_str(&String::from_utf8_lossy(&bytes[..valid]));
            let unit = 0xD000 | u16::from(high & 0x3F) << 6 | u16::from(low & 0x3F);
            write!(text, "\\u{unit:04x}").map_err(E::custom)?;
            bytes = rest;
        }
    }
}
