//! The rules that a store is expected to fail.

use std::path::PathBuf;

use wildmatch::WildMatch;

use super::files::read_text;
use crate::Rule;
use crate::text::shortened;

pub(super) struct KnownFailures(Vec<Pattern>);

struct Pattern {
    /// `file:line`.
    origin: String,
    text: String,
    /// A line may be `backend::rule`, so that one file serves several stores.
    backend: Option<String>,
    rule: WildMatch,
    /// None if the rule may fail for any cause.
    causes: Option<Vec<String>>,
}

impl Pattern {
    fn matches(&self, backend: &str, rule: &str) -> bool {
        self.backend.as_ref().is_none_or(|name| name == backend) && self.rule.matches(rule)
    }
}

impl KnownFailures {
    pub fn read(files: &[PathBuf]) -> Result<Self, String> {
        let mut patterns = Vec::new();
        for file in files {
            for (line, number) in read_text(file)?.lines().zip(1..) {
                let text = line.split('#').next().unwrap_or_default().trim();
                if !text.is_empty() {
                    patterns.push(parse(text, format!("{}:{number}", file.display()))?);
                }
            }
        }
        Ok(Self(patterns))
    }

    /// The file and line that expects this rule to fail.
    pub fn origin(&self, backend: &str, rule: &str) -> Option<&str> {
        self.0.iter().find(|pattern| pattern.matches(backend, rule)).map(|it| it.origin.as_str())
    }

    /// The causes for which the rule is expected to fail; none if a line allows any.
    pub fn causes(&self, backend: &str, rule: &str) -> Option<Vec<String>> {
        let lines = self.0.iter().filter(|pattern| pattern.matches(backend, rule));
        Some(lines.map(|it| it.causes.clone()).collect::<Option<Vec<_>>>()?.concat())
    }

    /// A complaint for each line that matches none of these rules, or none of these subjects.
    pub fn unmatched(&self, rules: &[Rule], names: &[String]) -> Vec<String> {
        let complaint = |pattern: &Pattern| {
            let missing = if !rules.iter().any(|rule| pattern.rule.matches(&rule.id)) {
                "no rule".to_owned()
            } else if pattern.backend.as_ref().is_some_and(|name| !names.contains(name)) {
                format!("no backend of this run, which has {}", names.join(", "))
            } else {
                return None;
            };
            let text = shortened(&pattern.text, 80);
            Some(format!("{}: `{text}` matches {missing}", pattern.origin))
        };
        self.0.iter().filter_map(complaint).collect()
    }
}

fn parse(line: &str, origin: String) -> Result<Pattern, String> {
    let tied = line.rsplit_once("cause=").filter(|(rule, _)| rule.ends_with([' ', '\t']));
    let text = tied.map_or(line, |(rule, _)| rule.trim_end());
    let causes: Option<Vec<_>> =
        tied.map(|(_, ids)| ids.split(',').map(|id| id.trim().to_owned()).collect());
    let is_id = |id: &String| {
        !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    if !causes.iter().flatten().all(is_id) {
        return Err(format!(
            "{origin}: `cause=` takes ids with commas between them; a reason goes after `#`"
        ));
    }
    let (backend, rule) =
        text.rsplit_once("::").map_or((None, text), |(name, rule)| (Some(name), rule));
    if rule.is_empty()
        || !rule.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-*?".contains(&byte))
    {
        let text = shortened(text, 80);
        return Err(format!(
            "{origin}: `{text}` is not one rule id or glob; a reason goes after `#`"
        ));
    }
    Ok(Pattern {
        origin,
        text: text.to_owned(),
        backend: backend.map(str::to_owned),
        rule: WildMatch::new(rule),
        causes,
    })
}
