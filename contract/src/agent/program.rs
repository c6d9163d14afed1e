//! The TOML file that says how to run an agent program.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value as Json};
use toml::Spanned;

use crate::Durability;
use crate::text::{printable, shortened};

/// How to run an agent program: what its TOML file says.
#[derive(Clone, Debug)]
pub struct Program {
    pub(super) name: String,
    pub(super) durability: Durability,
    pub(super) start: Vec<String>,
    pub(super) resume: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
    /// By their paths under the home folder.
    pub(super) files: BTreeMap<String, String>,
    /// The name and the arguments of its shell tool.
    pub(super) tool: Option<(String, Json)>,
    pub(super) here: PathBuf,
    pub(super) origin: String,
    /// The lines of `start` and `resume`.
    lines: [usize; 2],
}

/// A program's TOML file is wrong. The text names the file, the line and the reason.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", printable(.0))]
pub struct BadProgram(pub(crate) String);

/// The command that runs a turn.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Entry {
    Start,
    Resume,
}

type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Page {
    name: Text,
    durability: Text,
    start: Spanned<Words>,
    resume: Spanned<Words>,
    #[serde(default)]
    env: BTreeMap<Text, Text>,
    #[serde(default)]
    files: BTreeMap<Text, String>,
    tool: Option<Tool>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = r#"expected a list of words, such as ["my-agent", "-p", "{prompt}"]"#
)]
enum Words {
    List(Vec<String>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `name` and `arguments`")]
struct Tool {
    name: Text,
    arguments: Spanned<Map<String, Json>>,
}

/// The offset of a mistake, and what it is.
type Mistake = (usize, String);

fn ensure<T>(holds: bool, at: &Spanned<T>, reason: impl Into<String>) -> Result<(), Mistake> {
    if holds { Ok(()) } else { Err((at.span().start, reason.into())) }
}

impl Program {
    /// Reads TOML text. `origin` names it in errors, and `here` is what `{here}` stands for.
    ///
    /// # Errors
    /// If the text is not TOML, or lacks a key, or has one that is unknown or unfit.
    pub fn parse(text: &str, origin: &str, here: &Path) -> Result<Self, BadProgram> {
        let line_at = |at: usize| 1 + text.bytes().take(at).filter(|it| *it == b'\n').count();
        let page = toml::from_str::<Page>(text)
            .map_err(|it| (it.span().map_or(0, |span| span.start), it.message().to_owned()));
        let checked = page.and_then(|page| Ok((page.check()?, page)));
        let (durability, page) = checked.map_err(|(at, reason)| {
            BadProgram(format!("{origin}:{}: {}", line_at(at), shortened(reason.trim(), 300)))
        })?;
        let lines = [&page.start, &page.resume].map(|it| line_at(it.span().start));
        let [Words::List(start), Words::List(resume)] =
            [page.start, page.resume].map(Spanned::into_inner);
        Ok(Self {
            name: page.name.into_inner(),
            durability,
            start,
            resume,
            env: page.env.into_iter().map(|(k, v)| (k.into_inner(), v.into_inner())).collect(),
            files: page.files.into_iter().map(|(path, text)| (path.into_inner(), text)).collect(),
            tool: page.tool.map(|it| (it.name.into_inner(), it.arguments.into_inner().into())),
            here: here.to_owned(),
            origin: origin.to_owned(),
            lines,
        })
    }

    pub(super) fn words(&self, entry: Entry) -> &[String] {
        if entry == Entry::Start { &self.start } else { &self.resume }
    }

    /// A complaint, if the command cannot be told the user's message.
    pub(super) fn lacks_the_prompt(&self, entry: Entry) -> Option<String> {
        let mut texts = self.words(entry).iter().chain(self.env.values());
        let (origin, line) = (&self.origin, self.lines[entry as usize]);
        (!texts.any(|it| it.contains("{prompt}")))
            .then(|| format!("{origin}:{line}: `{}` has no {{prompt}}", entry.name()))
    }

    pub(super) fn names_the_model(&self) -> bool {
        let mut texts = self.start.iter().chain(self.env.values()).chain(self.files.values());
        texts.any(|it| it.contains("{model}"))
    }
}

impl Entry {
    pub fn name(self) -> &'static str {
        if self == Self::Start { "start" } else { "resume" }
    }
}

impl Page {
    /// Gives the durability.
    fn check(&self) -> Result<Durability, Mistake> {
        ensure(!self.name.as_ref().trim().is_empty(), &self.name, "`name` is empty")?;
        for (key, command) in [("start", &self.start), ("resume", &self.resume)] {
            let Words::List(words) = command.as_ref();
            let has_a_program = words.first().is_some_and(|it| !it.is_empty());
            ensure(has_a_program, command, format!("`{key}` names no program"))?;
            let is_plain = !words.iter().any(|it| it.contains('\0'));
            ensure(is_plain, command, format!("`{key}` holds a zero byte"))?;
        }
        for (name, value) in &self.env {
            let is_a_name = !name.as_ref().is_empty() && !name.as_ref().contains(['=', '\0']);
            ensure(is_a_name, name, format!("{:?} cannot name a variable", name.as_ref()))?;
            ensure(!value.as_ref().contains('\0'), value, "the value holds a zero byte")?;
        }
        for path in self.files.keys() {
            let text = path.as_ref();
            let reason = format!(
                "{text:?} is not a file's path from the home folder, such as \".config/a.json\""
            );
            ensure(is_inside(text), path, reason)?;
            let mut others = self.files.keys().filter(|it| it.as_ref() != text);
            let is_a_folder = others.any(|it| Path::new(it.as_ref()).starts_with(text));
            ensure(!is_a_folder, path, format!("{text:?} is also the folder of another file"))?;
        }
        if let Some(Tool { name, arguments }) = &self.tool {
            ensure(!name.as_ref().is_empty(), name, "the tool's `name` is empty")?;
            let has_it = arguments.as_ref().values().any(|it| it.to_string().contains("{command}"));
            ensure(has_it, arguments, "the tool's `arguments` have no {command}")?;
        }
        let durability = self.durability.as_ref();
        durability.parse().ok().filter(|it| *it != Durability::None).ok_or_else(|| {
            let levels = r#""restart", "process" or "power""#;
            (
                self.durability.span().start,
                format!("`durability` is {durability:?}, and must be {levels}"),
            )
        })
    }
}

fn is_inside(path: &str) -> bool {
    let mut parts = Path::new(path).components();
    matches!(parts.next_back(), Some(Component::Normal(_)))
        && parts.all(|it| matches!(it, Component::Normal(_) | Component::CurDir))
        && !(path.starts_with(['~', '{']) || path.ends_with('/') || path.contains('\0'))
}

/// Replaces each `{name}` that has a value. A value is not searched again.
pub(super) fn expand(text: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = text.split('{');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once('}').and_then(|(name, rest)| {
            Some([values.iter().find(|(known, _)| *known == name)?.1, rest])
        });
        expanded.extend(known.unwrap_or(["{", piece]));
    }
    expanded
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str =
        "name = 'a'\ndurability = 'power'\nstart = ['a', '{prompt}']\nresume = ['a']\n";

    #[test]
    fn only_known_placeholders_are_replaced_and_only_once() {
        let values = [("prompt", "{home}"), ("home", "/h")];
        assert_eq!(
            expand(r#"{"a": {{home}}, {x} {prompt}{"#, &values),
            r#"{"a": {/h}, {x} {home}{"#
        );
    }

    #[test]
    fn a_mistake_is_told_with_its_line() {
        for (text, told) in [
            (GOOD.replace("power", "powr"), "f:2: `durability` is \"powr\""),
            (GOOD.replace("['a']", "'a -c'"), "f:4: expected a list of words"),
            (GOOD.replace("['a']", "[]"), "f:4: `resume` names no program"),
            (GOOD.replace("resume", "resum"), "f:4: unknown field `resum`"),
            (GOOD.replace("resume", "#"), "f:1: missing field `resume`"),
            (GOOD.replace("'a'\n", "'a\n"), "f:1: "),
            (format!("{GOOD}[env]\nA = 1"), "f:6: invalid type: integer `1`, expected a string"),
            (format!("{GOOD}[env]\n'A=' = ''"), "f:6: \"A=\" cannot name a variable"),
            (format!("{GOOD}[files]\n'../a' = ''"), "f:6: \"../a\" is not a file's path"),
            (format!("{GOOD}[files]\n'/a' = ''"), "f:6: \"/a\" is not a file's path"),
            (format!("{GOOD}[files]\na = ''\n'a/b' = ''"), "f:6: \"a\" is also the folder"),
            (format!("{GOOD}[tool]\nname = 'a'\narguments = {{}}"), "f:7: the tool's `arguments`"),
        ] {
            let error = Program::parse(&text, "f", Path::new(".")).unwrap_err().to_string();
            assert!(error.starts_with(told), "{error}");
        }
    }
}
