//! Whether two payloads hold the same value.
//!
//! A general parser will not do: it rounds numbers, rejects lone surrogates and recurses.

use std::collections::HashMap;

use crate::{Capability, Claims, Payload};

/// How closely a store must reproduce a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fidelity {
    Doubles,
    ExactNumbers,
    Verbatim,
}

impl Fidelity {
    pub fn of(claims: &Claims) -> Self {
        if claims.has(Capability::Verbatim) {
            Self::Verbatim
        } else if claims.has(Capability::ExactNumbers) {
            Self::ExactNumbers
        } else {
            Self::Doubles
        }
    }

    pub fn equal(self, left: &Payload, right: &Payload) -> bool {
        if left == right {
            return true;
        }
        if self == Self::Verbatim {
            return false;
        }
        let mut values = Values { exact: self == Self::ExactNumbers, ..Values::default() };
        let left = values.read(left);
        left.is_some() && left == values.read(right)
    }
}

/// What makes a payload hard to store.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Hazards {
    /// Duplicate keys, or a number beyond a double's range: it has no one value.
    pub ambiguous: bool,
    /// A store may refuse it.
    pub awkward: bool,
}

impl Hazards {
    pub fn of(payload: &Payload) -> Self {
        let mut values = Values::default();
        values.read(payload);
        let text = payload.as_str();
        values.hazards.awkward |= text.len() > 1 << 20 || !text.trim_start().starts_with('{');
        values.hazards
    }
}

type Id = usize;

#[derive(PartialEq, Eq, Hash)]
enum Node {
    Literal(u8),
    Double(u64),
    Decimal { negative: bool, digits: String, exponent: i128 },
    Text(Vec<u16>),
    Array(Vec<Id>),
    Object(Vec<(Id, Id)>),
}

/// Gives equal values the same id, bottom up, so that depth costs no stack.
#[derive(Default)]
struct Values {
    exact: bool,
    ids: HashMap<Node, Id>,
    hazards: Hazards,
}

impl Values {
    fn read(&mut self, payload: &Payload) -> Option<Id> {
        payload.validate().ok()?;
        let mut rest = payload.as_str();
        let mut open: Vec<Vec<Id>> = vec![Vec::new()];
        while let Some(first) = rest.bytes().next() {
            let (node, length) = match first {
                b'[' | b'{' => {
                    open.push(Vec::new());
                    self.hazards.awkward |= open.len() > 32;
                    (None, 1)
                }
                b']' => (Some(Node::Array(open.pop()?)), 1),
                b'}' => (Some(self.object(&open.pop()?)), 1),
                b'"' => self.text(rest).map(|(node, length)| (Some(node), length))?,
                b't' | b'n' => (Some(Node::Literal(first)), 4),
                b'f' => (Some(Node::Literal(first)), 5),
                b'-' | b'0'..=b'9' => {
                    let end = rest.find(|c| !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E'));
                    let length = end.unwrap_or(rest.len());
                    (Some(self.number(&rest[..length])?), length)
                }
                _ => (None, 1),
            };
            if let Some(node) = node {
                let next = self.ids.len();
                open.last_mut()?.push(*self.ids.entry(node).or_insert(next));
            }
            rest = &rest[length..];
        }
        open.pop()?.pop()
    }

    fn object(&mut self, items: &[Id]) -> Node {
        let mut members: Vec<_> = items.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect();
        members.sort_by_key(|(key, _)| *key);
        self.hazards.ambiguous |= members.windows(2).any(|pair| pair[0].0 == pair[1].0);
        Node::Object(members)
    }

    /// Reads the string that `source` starts with, as UTF-16, where a lone surrogate can exist.
    fn text(&mut self, source: &str) -> Option<(Node, usize)> {
        let mut units = Vec::new();
        let mut at = 1;
        loop {
            let plain = source[at..].find(['"', '\\'])?;
            units.extend(source[at..at + plain].encode_utf16());
            at += plain;
            let (unit, length) = match &source.as_bytes()[at..] {
                [b'"', ..] => break,
                [_, b'u', ..] => (u16::from_str_radix(source.get(at + 2..at + 6)?, 16).ok()?, 6),
                [_, b'b', ..] => (8, 2),
                [_, b't', ..] => (9, 2),
                [_, b'n', ..] => (10, 2),
                [_, b'f', ..] => (12, 2),
                [_, b'r', ..] => (13, 2),
                [_, itself, ..] => (u16::from(*itself), 2),
                _ => return None,
            };
            units.push(unit);
            at += length;
        }
        self.hazards.awkward |=
            char::decode_utf16(units.iter().copied()).any(|c| matches!(c, Ok('\0') | Err(_)));
        Some((Node::Text(units), at + 1))
    }

    fn number(&mut self, text: &str) -> Option<Node> {
        let double: f64 = text.parse().ok()?;
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all_digits = [whole.trim_start_matches('-'), fraction].concat();
        let digits = all_digits.trim_matches('0');
        self.hazards.ambiguous |= double.is_infinite() || (double == 0.0 && !digits.is_empty());
        self.hazards.awkward |= double.abs() >= 2f64.powi(53);
        if !self.exact || digits.is_empty() {
            // Adding zero turns -0 into 0.
            return Some(Node::Double((double + 0.0).to_bits()));
        }
        let trailing_zeros = all_digits.len() - all_digits.trim_end_matches('0').len();
        let exponent = i128::from(exponent.parse::<i64>().ok()?);
        Some(Node::Decimal {
            negative: text.starts_with('-'),
            digits: digits.to_owned(),
            exponent: exponent + trailing_zeros as i128 - fraction.len() as i128,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Fidelity::{Doubles, ExactNumbers, Verbatim};
    use super::*;

    fn equal(fidelity: Fidelity, left: &str, right: &str) -> bool {
        fidelity.equal(&left.into(), &right.into())
    }

    #[test]
    fn spelling_is_ignored_unless_verbatim() {
        for (left, right) in [
            (r#"{"a":1,"b":[true,null]}"#, r#" { "b" : [true, null], "a": 1.0 } "#),
            (r#""\u00e9\/\ud83d\ude00\n""#, "\"é/😀\\u000A\""),
            ("-0", "0e5"),
            ("1200", "1.2E+3"),
            (r#""\uD800""#, r#""\ud800""#),
        ] {
            assert!(equal(Doubles, left, right) && equal(ExactNumbers, left, right), "{left}");
            assert!(!equal(Verbatim, left, right), "{left}");
        }
    }

    #[test]
    fn different_values_differ() {
        for (left, right) in [
            (r#"{"a":null}"#, "{}"),
            ("[1,2]", "[2,1]"),
            ("[]", "{}"),
            ("false", "0"),
            ("1", r#""1""#),
            (r#""\ud800""#, r#""\\ud800""#),
            (r#""\ud800""#, r#""\ufffd""#),
            ("0.30000000000000004", "0.3"),
            ("{}", "{"),
            ("{", "["),
        ] {
            assert!(!equal(Doubles, left, right) && !equal(ExactNumbers, left, right), "{left}");
        }
    }

    #[test]
    fn only_exact_numbers_tell_neighbouring_big_integers_apart() {
        assert!(equal(Doubles, "9007199254740993", "9007199254740992"));
        assert!(!equal(ExactNumbers, "9007199254740993", "9007199254740992"));
    }

    #[test]
    fn depth_needs_no_stack() {
        let nested = |core: &str| format!("{}{core}{}", "[".repeat(200_000), "]".repeat(200_000));
        assert!(equal(Doubles, &nested("1"), &nested("1.0")));
        assert!(!equal(Doubles, &nested("1"), &nested("2")));
    }

    #[test]
    fn hazards_are_found() {
        let of = |text: &str| Hazards::of(&text.into());
        assert!(of(r#"{"a":1,"\u0061":2}"#).ambiguous && of(r#"{"a":1e999}"#).ambiguous);
        assert!(of(r#"{"a":"\u0000"}"#).awkward && of(r#"{"a":"\udc00"}"#).awkward);
        let plain = of(r#"{"a":{"a":"\ud83d\ude00"},"b":0.0}"#);
        assert!(!plain.ambiguous && !plain.awkward);
    }
}
