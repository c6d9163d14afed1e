//! The secrets of a command line and of its environment.

use super::recognise::{Found, is_secret_name, secrets_in};
use super::{MASK, masked, without};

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

fn in_word(words: &[String], position: usize) -> Vec<Found<'_>> {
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

/// A command with its secrets masked.
pub(crate) struct MaskedCommand {
    pub words: Vec<String>,
    /// What was taken out, such as `--password`.
    pub put_back: Vec<String>,
}

impl MaskedCommand {
    pub fn of(words: &[String]) -> Self {
        let mut command = Self { words: Vec::new(), put_back: Vec::new() };
        for (position, word) in words.iter().enumerate() {
            let found = in_word(words, position);
            let shown = masked(&without(word, found.iter().map(|it| it.at.clone()).collect()));
            let unnamed = (found.is_empty() && shown != *word).then_some("the secret");
            for name in found.iter().map(|it| it.name).chain(unnamed) {
                if command.put_back.iter().all(|it| it != name) {
                    command.put_back.push(name.to_owned());
                }
            }
            command.words.push(shown);
        }
        command
    }
}

/// A line for a shell. If it holds secrets, they are masked, and a comment says what to put back.
pub(crate) fn masked_line(line: String) -> String {
    let MaskedCommand { words, put_back } =
        MaskedCommand::of(&shlex::split(&line).unwrap_or_default());
    match shlex::try_join(words.iter().map(String::as_str)) {
        Ok(shown) if !put_back.is_empty() => {
            format!("{shown}   # in place of {MASK}, put back: {}", put_back.join(", "))
        }
        _ => line,
    }
}
