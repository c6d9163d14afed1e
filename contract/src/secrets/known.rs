//! The secrets that this process has been given, so that they are found wherever a store quotes them.

use std::ops::Range;
use std::sync::{LazyLock, RwLock};

use percent_encoding::percent_decode_str;

use super::command::{in_command, in_variable};
use super::recognise::{is_secret_name, last_name};

const SHORTEST_TELLING: usize = 4;

/// One for the process, since any thread may make text. Every adapter inherits these first ones.
static KNOWN: LazyLock<RwLock<Vec<Spelling>>> = LazyLock::new(|| {
    let own = std::env::args_os().map(|it| it.to_string_lossy().into_owned());
    let inherited = std::env::vars_os()
        .flat_map(|(name, value)| in_variable(&name.to_string_lossy(), &value.to_string_lossy()));
    let mut known = Vec::new();
    add(&mut known, in_command(&own.collect::<Vec<_>>()).into_iter().chain(inherited));
    RwLock::new(known)
});

/// One way in which a secret may be written.
struct Spelling {
    text: String,
    counts: Counts,
}

enum Counts {
    Anywhere,
    /// A word or a number, which may well be part of another.
    AsAWord,
    /// Reports hold this text anyway, so to mask it everywhere would spoil them and give it away.
    AfterItsName,
}

pub(super) fn remember(secrets: impl IntoIterator<Item = String>) {
    add(&mut KNOWN.write().unwrap_or_else(|it| it.into_inner()), secrets);
}

fn add(known: &mut Vec<Spelling>, secrets: impl IntoIterator<Item = String>) {
    for text in secrets.into_iter().flat_map(|it| spellings(&it)) {
        if text.contains(char::is_alphanumeric) && known.iter().all(|it| it.text != text) {
            known.push(Spelling { counts: Counts::of(&text), text });
        }
    }
}

/// As it is, as a URL's reader decodes it, as JSON and Python quote it, and each of its lines.
fn spellings(secret: &str) -> Vec<String> {
    let forms = |text: &str| {
        let json = serde_json::Value::from(text).to_string();
        let python = text.replace('\\', "\\\\");
        let quoted = [json[1..json.len() - 1].to_owned(), python.replace('\'', "\\'"), python];
        text.lines().map(|line| line.trim().to_owned()).chain(quoted).collect::<Vec<_>>()
    };
    [forms(secret), forms(&percent_decode_str(secret).decode_utf8_lossy())].concat()
}

impl Counts {
    fn of(text: &str) -> Self {
        let is_plain = text.bytes().all(|it| it.is_ascii_lowercase())
            || text.bytes().all(|it| it.is_ascii_digit());
        let is_in_the_contract = || {
            let mut pages = sessionproof_specs::PAGES.iter();
            pages.any(|(_, page)| places(page, text).any(|at| is_a_word(page, &at)))
        };
        if text.len() < SHORTEST_TELLING || is_in_the_contract() {
            Self::AfterItsName
        } else if is_plain {
            Self::AsAWord
        } else {
            Self::Anywhere
        }
    }
}

/// The places of the known secrets in a text. They may overlap.
pub(super) fn known_in(text: &str) -> Vec<Range<usize>> {
    let follows_its_name = |at: &Range<usize>| {
        let before = text[..at.start].trim_end_matches(|c| " =:,'\"".contains(c));
        is_secret_name(last_name(before))
    };
    let mut found = Vec::new();
    for secret in KNOWN.read().unwrap_or_else(|it| it.into_inner()).iter() {
        found.extend(places(text, &secret.text).filter(|at| match secret.counts {
            Counts::Anywhere => true,
            Counts::AsAWord => is_a_word(text, at),
            Counts::AfterItsName => is_a_word(text, at) && follows_its_name(at),
        }));
    }
    found
}

fn places<'a>(text: &'a str, part: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let searched = if text.len() < part.len() { "" } else { text };
    searched.match_indices(part).map(|(at, it)| at..at + it.len())
}

fn is_a_word(text: &str, at: &Range<usize>) -> bool {
    !text[..at.start].ends_with(char::is_alphanumeric)
        && !text[at.end..].starts_with(char::is_alphanumeric)
}
