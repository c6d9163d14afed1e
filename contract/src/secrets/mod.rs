//! Keeps passwords and tokens out of all that is shown or saved.
//!
//! A secret is recognised by its form, as in `--password X`. Those of a command or of the
//! environment are also remembered, since a store may quote one in any form.

mod command;
mod known;
mod mask;
mod masked_command;
mod recognise;
#[cfg(test)]
mod tests;

use std::ffi::OsStr;
use std::process::Command;

pub(crate) use mask::{SECRET_PREFIX, masked};
pub(crate) use masked_command::{MaskedCommand, masked_line};
use serde_json::Value as Json;

/// From now on, the secrets among this command's arguments and variables are masked in any text.
pub(crate) fn remember_those_of(command: &Command) {
    let text = |it: &OsStr| it.to_string_lossy().into_owned();
    let words: Vec<_> = command.get_args().map(text).collect();
    let variables = command.get_envs().filter_map(|(name, value)| Some((text(name), text(value?))));
    let set = variables.flat_map(|(name, value)| command::in_variable(&name, &value));
    known::remember(command::in_command(&words).into_iter().chain(set));
}

/// Whether these bytes hold a secret that this process has been given.
pub(crate) fn are_in(bytes: &[u8]) -> bool {
    !known::known_in(&String::from_utf8_lossy(bytes)).is_empty()
}

/// Changes every string, however deep, and says whether any is now different.
pub(crate) fn change_strings(json: &mut Json, change: fn(&str) -> String) -> bool {
    let in_any = |changed, item| change_strings(item, change) || changed;
    match json {
        Json::String(text) => {
            let changed = change(text);
            std::mem::replace(text, changed) != *text
        }
        Json::Array(items) => items.iter_mut().fold(false, in_any),
        Json::Object(fields) => fields.values_mut().fold(false, in_any),
        _ => false,
    }
}
