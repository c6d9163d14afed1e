//! What is unusual about the inputs that a reduced history still needs.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::payloads;
use super::plainer::{LONGEST_PLAIN_ID, changing_unusual_ids, unusual_payloads};
use super::plan::Plan;
use crate::history::Circumstance;

/// Fills in which payloads or ids they are. Any other circumstance stays as it is.
pub(super) fn described(circumstance: Circumstance, plan: &Plan) -> Circumstance {
    match circumstance {
        Circumstance::UnusualPayload(_) => {
            let payloads = unusual_payloads(plan);
            let kind = payloads.first().filter(|_| payloads.len() == 1).and_then(payloads::kind);
            let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&payloads);
            kind.map_or_else(
                || Circumstance::UnusualPayload(format!("{hash:x}")),
                Circumstance::Payload,
            )
        }
        Circumstance::UnusualId(_) => {
            let mut traits = BTreeSet::new();
            changing_unusual_ids(plan, |id| {
                traits.extend(id.chars().filter_map(class_of));
                traits.extend((id.len() > LONGEST_PLAIN_ID).then(|| "long".to_owned()));
            });
            Circumstance::UnusualId(Vec::from_iter(traits).join(" "))
        }
        other => other,
    }
}

/// Each punctuation mark is a class of its own.
fn class_of(character: char) -> Option<String> {
    Some(match character {
        'a'..='z' | '0'..='9' | '-' => return None,
        'A'..='Z' => "upper-case".to_owned(),
        '\u{80}'.. => "non-ASCII".to_owned(),
        other => other.escape_default().to_string(),
    })
}
