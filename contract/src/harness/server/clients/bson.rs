//! As much of BSON as a few commands need. The `bson` crate switches on a feature of `serde_json`,
//! which would leak into a user's build.

use serde_json::{Map, Value as Json};

/// Fields keep their order, since a command's name comes first. Text in `payload` is sent as bytes.
pub(super) fn encode(fields: Vec<(&str, &Json)>) -> Vec<u8> {
    let length = |bytes: usize| (bytes as u32).to_le_bytes();
    let mut body = Vec::new();
    for (name, value) in fields {
        let (kind, bytes) = match value {
            Json::String(it) if name == "payload" => {
                (5, [&length(it.len()), &b"\0"[..], it.as_bytes()].concat())
            }
            Json::String(it) => (2, [&length(it.len() + 1), it.as_bytes(), b"\0"].concat()),
            Json::Object(fields) => {
                (3, encode(fields.iter().map(|(name, it)| (&**name, it)).collect()))
            }
            Json::Array(items) => {
                let names = Vec::from_iter((0..items.len()).map(|it| it.to_string()));
                (4, encode(names.iter().map(String::as_str).zip(items).collect()))
            }
            Json::Bool(it) => (8, vec![u8::from(*it)]),
            Json::Null => (10, Vec::new()),
            Json::Number(it) => (16, (it.as_i64().unwrap_or(0) as i32).to_le_bytes().to_vec()),
        };
        body.extend([&[kind], name.as_bytes(), b"\0", &bytes].concat());
    }
    [&length(body.len() + 5), &body[..], b"\0"].concat()
}

/// Takes a document off the front. Bytes become text, and a time or an id becomes null.
pub(super) fn decode(bytes: &mut &[u8]) -> Option<Map<String, Json>> {
    let length = u32::from_le_bytes(take(bytes)?) as usize;
    let (mut body, mut fields) = (bytes.split_off(..length.checked_sub(4)?)?, Map::new());
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_matches('\0').to_owned();
    while let [kind @ (1..)] = take(&mut body)? {
        let name = text(body.split_off(..=body.iter().position(|it| *it == 0)?)?);
        let value = match kind {
            1 => (f64::from_le_bytes(take(&mut body)?) as i64).into(),
            2 | 5 => {
                let length = u32::from_le_bytes(take(&mut body)?) as usize;
                text(body.split_off(..length + usize::from(kind == 5))?).into()
            }
            3 => decode(&mut body)?.into(),
            4 => decode(&mut body)?.into_values().collect(),
            7 => take::<12>(&mut body).map(|_| Json::Null)?,
            8 => (take(&mut body)? == [1]).into(),
            9 | 17 => take::<8>(&mut body).map(|_| Json::Null)?,
            10 => Json::Null,
            16 => i32::from_le_bytes(take(&mut body)?).into(),
            18 => i64::from_le_bytes(take(&mut body)?).into(),
            _ => return None,
        };
        fields.insert(name, value);
    }
    Some(fields)
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}
