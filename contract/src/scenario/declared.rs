//! A scenario as its adapter declares it.

use serde::Deserialize;

use crate::Capability;
use crate::text::shortened;

const MOST_TURNS: usize = 50;

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Scenario {
    pub name: String,
    pub summary: String,
    /// What each turn does, as a history shows it.
    pub turns: Vec<String>,
    /// The capabilities that it uses.
    #[serde(default)]
    pub needs: Vec<String>,
    /// It is the user's application, which is under test too.
    #[serde(default)]
    pub own: bool,
    /// A store can fail it and lose nothing.
    #[serde(default)]
    pub convention: bool,
}

impl Scenario {
    /// Says what is wrong with the first scenario that cannot be made into rules.
    pub fn validate(all: &[Self]) -> Result<(), String> {
        for (at, Self { name, turns, needs, .. }) in all.iter().enumerate() {
            let is_plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
            let problem = if name.is_empty() || !name.bytes().all(is_plain) {
                "must be named in lower-case letters, digits, `-` and `_`".to_owned()
            } else if all[..at].iter().any(|other| other.name == *name) {
                "is declared twice".to_owned()
            } else if !(1..=MOST_TURNS).contains(&turns.len()) {
                format!("has {} turns, and must have 1 to {MOST_TURNS}", turns.len())
            } else if let Some(unknown) = needs.iter().find(|it| it.parse::<Capability>().is_err())
            {
                format!("needs {:?}, which is not a capability", shortened(unknown, 60))
            } else {
                continue;
            };
            return Err(format!("the scenario {:?} {problem}", shortened(name, 60)));
        }
        Ok(())
    }
}
