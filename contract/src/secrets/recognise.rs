//! Where a text holds a secret, as far as its form tells.

use std::ops::Range;

/// They also count at the end of a word, as in `PGPASSWORD` and `apiToken`.
const SECRET_ENDINGS: [&str; 12] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "secretkey",
    "credential",
    "credentials",
    "requirepass",
    "masterauth",
];
/// They count only as the last word of a name.
const SECRET_WORDS: [&str; 5] = ["key", "pass", "pwd", "auth", "authorization"];
/// After one of these, the value only says where the secret is.
const POINTERS: [&str; 6] = ["file", "path", "dir", "env", "stdin", "url"];
const URL_PASSWORD: &str = "the password in the URL";

/// A secret's place in a text, and what a user would call it.
pub(super) struct Found<'a> {
    pub at: Range<usize>,
    pub name: &'a str,
}

/// Whether an option or a variable of this name has a secret as its value.
pub(super) fn is_secret_name(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let words = || lower.split(['-', '_', '.']).filter(|word| !word.is_empty());
    let (Some(first), Some(last)) = (words().next(), words().next_back()) else { return false };
    let says_secret = words().any(|word| SECRET_ENDINGS.iter().any(|it| word.ends_with(it)))
        // Alone, `key` and `PWD` are everyday names.
        || (SECRET_WORDS.contains(&last) && (name.starts_with('-') || words().count() > 1));
    says_secret && name.chars().all(is_of_a_name) && first != "no" && !POINTERS.contains(&last)
}

/// The name that the text ends in, which may be empty.
pub(super) fn last_name(text: &str) -> &str {
    &text[text.trim_end_matches(is_of_a_name).len()..]
}

fn is_of_a_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

/// Passwords in URLs, and what follows `NAME=`, `--NAME` or `Bearer`. The places may overlap.
pub(super) fn secrets_in(text: &str) -> Vec<Found<'_>> {
    let value_at =
        |start: usize, name| Found { at: start..start + word_length(&text[start..]), name };
    let mut found: Vec<_> = url_passwords(text).collect();
    let mut searched = 0;
    for (at, separator) in text.match_indices(['=', ' ']) {
        let name = last_name(&text[..at]);
        let is_secret = match separator {
            "=" => is_secret_name(name),
            _ => name == "Bearer" || (name.starts_with('-') && is_secret_name(name)),
        };
        let is_a_switch = separator == " " && text[at..].starts_with(" --");
        if is_secret && !is_a_switch && at >= searched {
            let start = if separator == " " {
                text.len() - text[at..].trim_start_matches(' ').len()
            } else {
                at + 1
            };
            let value = value_at(start, if name == "Bearer" { "the bearer token" } else { name });
            searched = value.at.end;
            found.push(value);
        }
    }
    found.retain(|it| !it.at.is_empty());
    found.sort_by_key(|it| it.at.start);
    found
}

fn url_passwords(text: &str) -> impl Iterator<Item = Found<'_>> {
    text.match_indices("://").filter_map(|(at, mark)| {
        let start = at + mark.len();
        let url = text[start..].split("://").next()?;
        let url = url.split(|c: char| c.is_whitespace() || c == '"').next()?;
        // The last one, since people leave `@` and `/` in a password unencoded.
        let (user, password) = url.rsplit_once('@')?.0.split_once(':')?;
        let is_a_port =
            password.split_once(['/', '?']).is_some_and(|(it, _)| it.parse::<u16>().is_ok());
        let start = start + user.len() + 1;
        let found = Found { at: start..start + password.len(), name: URL_PASSWORD };
        (!is_a_port && !user.contains(['/', '['])).then_some(found)
    })
}

/// The length of the first word, as a shell, a query string or a connection string would end it.
fn word_length(text: &str) -> usize {
    let mut length = 0;
    while let Some(c) = text[length..].chars().next() {
        let rest = &text[length + c.len_utf8()..];
        length += match c {
            '\\' => 1 + rest.chars().next().map_or(0, char::len_utf8),
            // One that is not closed on its line ends the quotation that the word stands in.
            '\'' | '"' => match rest.find([c, '\n']).filter(|end| rest[*end..].starts_with(c)) {
                Some(end) if length == 0 || !rest.starts_with([' ', ',', ']', ')']) => end + 2,
                _ => break,
            },
            _ if c.is_whitespace() || ";&".contains(c) => break,
            _ => c.len_utf8(),
        };
    }
    length
}
