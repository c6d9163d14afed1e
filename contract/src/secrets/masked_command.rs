//! A command line that is fit to show, and what must be put back to run it.

use super::command::in_word;
use super::mask::{MASK, masked, without};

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
