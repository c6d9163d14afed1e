//! The secrets of a command line and of its environment.

use super::recognise::{Found, is_secret_name, secrets_in};

/// The values of the secrets in these words, and in any command that one of them holds.
pub(super) fn in_command(words: &[String]) -> Vec<String> {
    let mut values = Vec::new();
    for (position, word) in words.iter().enumerate() {
        values
            .extend(in_word(words, position).iter().flat_map(|it| unquoted(&word[it.at.clone()])));
        let inner = shlex::split(word).filter(|inner| inner.len() > 1);
        values.extend(inner.iter().flat_map(|inner| in_command(inner)));
    }
    values
}

pub(super) fn in_variable(name: &str, value: &str) -> Vec<String> {
    let parts = secrets_in(value).into_iter().flat_map(|it| unquoted(&value[it.at]));
    parts.chain(is_secret_name(name).then(|| value.to_owned())).collect()
}

fn unquoted(value: &str) -> Vec<String> {
    let inside = shlex::split(value).filter(|words| words.len() == 1).unwrap_or_default();
    [inside, vec![value.to_owned()]].concat()
}

pub(super) fn in_word(words: &[String], position: usize) -> Vec<Found<'_>> {
    let word = &words[position];
    let option = words[..position].last().filter(|it| it.starts_with('-') && !it.contains('='));
    if let Some(name) = option.filter(|it| is_secret_name(it) && !word.starts_with("--")) {
        return vec![Found { at: 0..word.len(), name }];
    }
    let mut found = secrets_in(word);
    // After an option, such as the `-c` of a shell, more than the value may follow in the word.
    let is_one_setting = word.starts_with('-') || option.is_none();
    let setting = word.split_once('=').filter(|(name, _)| is_one_setting && is_secret_name(name));
    found.extend(setting.map(|(name, _)| Found { at: name.len() + 1..word.len(), name }));
    found
}
