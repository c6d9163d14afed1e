//! Rules out of Markdown.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::{Block, Level, Rule, Step, needs};
use crate::text::shortened;

/// A mistake, and the line it is on.
pub(super) type Mistake = (usize, String);

/// Each heading that is a rule id starts a rule, which runs to the next heading.
pub(super) fn parse(file: &str, text: &str) -> Result<Vec<Rule>, Mistake> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let line_starts: Vec<usize> = text.match_indices('\n').map(|(at, _)| at + 1).collect();
    let line_of = |offset: usize| line_starts.partition_point(|start| *start <= offset) + 1;
    let mut rules: Vec<Rule> = Vec::new();
    let mut open: Option<Rule> = None;
    for (part, range) in parts(&text) {
        let line = line_of(range.start);
        let source = text[range].trim_end();
        match (part, &mut open) {
            (Part::Heading(title), _) => {
                rules.extend(open.take());
                open = is_rule_id(&title).then(|| Rule::new(title, file, line));
                continue;
            }
            (Part::Steps(_), None) => {
                let cause = "these steps belong to no rule; put a heading such as \"## `my.rule`\" above them";
                return Err((line, cause.into()));
            }
            (_, None) => continue,
            (Part::Steps(code), Some(rule)) => rule.add_block(&code, line)?,
            (Part::Paragraph, Some(rule)) => {
                rule.add_paragraph(source).map_err(|cause| (line, cause))?
            }
            (Part::Other, Some(_)) => {}
        }
        if let Some(rule) = &mut open {
            rule.text = [rule.text.as_str(), source].join("\n\n").trim_start().to_owned();
        }
    }
    rules.extend(open);
    Ok(rules)
}

enum Part {
    Heading(String),
    Paragraph,
    Steps(String),
    Other,
}

/// The top-level blocks of a page, and any steps nested in them.
fn parts(text: &str) -> Vec<(Part, Range<usize>)> {
    let mut parts = Vec::new();
    let mut depth = 0;
    let mut collecting = false;
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                let part = match tag {
                    Tag::CodeBlock(CodeBlockKind::Fenced(info)) if info.trim() == "steps" => {
                        Some(Part::Steps(String::new()))
                    }
                    _ if depth > 0 => None,
                    Tag::Heading { .. } => Some(Part::Heading(String::new())),
                    Tag::Paragraph => Some(Part::Paragraph),
                    _ => Some(Part::Other),
                };
                collecting |= matches!(part, Some(Part::Steps(_) | Part::Heading(_)));
                parts.extend(part.map(|part| (part, range)));
                depth += 1;
            }
            Event::End(tag) => {
                collecting &= !matches!(tag, TagEnd::Heading(_) | TagEnd::CodeBlock);
                depth -= 1;
            }
            Event::Text(piece) | Event::Code(piece) if collecting => {
                if let Some((Part::Heading(whole) | Part::Steps(whole), _)) = parts.last_mut() {
                    whole.push_str(&piece);
                }
            }
            _ => {}
        }
    }
    parts
}

fn is_rule_id(title: &str) -> bool {
    let name = |part: &str| {
        !part.is_empty()
            && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
    };
    title.split_once('.').is_some_and(|(group, rest)| name(group) && rest.split('.').all(name))
        && title.starts_with(|c: char| c.is_ascii_lowercase())
}

impl Rule {
    fn add_paragraph(&mut self, source: &str) -> Result<(), String> {
        let paragraph = source.split_whitespace().collect::<Vec<_>>().join(" ");
        if let Some(cause) = paragraph.strip_prefix("Usual cause: ") {
            self.cause = Some(cause.to_owned());
        } else if ["Level:", "Needs:", "Unless:"].iter().any(|it| paragraph.starts_with(it)) {
            paragraph.split('.').map(str::trim).try_for_each(|part| self.add_setting(part))?;
        } else if self.summary.is_empty() {
            self.summary = paragraph;
        }
        Ok(())
    }

    fn add_setting(&mut self, setting: &str) -> Result<(), String> {
        match setting.split_once(':') {
            Some(("Level", level)) => {
                self.level = level.trim().parse::<Level>().map_err(|it| it.0)?
            }
            Some(("Needs", names)) => {
                for name in names.split(',').map(|name| name.trim().trim_matches('`')) {
                    if !self.is_for_hosts() && !needs::is_known(name) {
                        return Err(format!("{:?} is not a claim", shortened(name, 40)));
                    }
                    self.need(name);
                }
            }
            Some(("Unless", name)) => {
                let name = name.trim().trim_matches('`');
                if !self.is_for_hosts() {
                    name.parse::<crate::Capability>().map_err(|it| it.0)?;
                }
                self.unless = Some(name.to_owned());
            }
            _ if setting.is_empty() => {}
            _ => {
                return Err(format!(
                    "{:?} is none of `Level: …`, `Needs: …` and `Unless: …`",
                    shortened(setting, 60)
                ));
            }
        }
        Ok(())
    }

    fn add_block(&mut self, code: &str, fence: usize) -> Result<(), Mistake> {
        let mut block = Block::new();
        for (text, line) in code.lines().zip(fence + 1..) {
            if let Some(step) = Step::parse(text).map_err(|cause| (line, cause))? {
                needs::of_step(&step).into_iter().for_each(|name| self.need(name));
                block.push((line, step));
            }
        }
        if block.is_empty() {
            return Err((fence, "this block has no steps".into()));
        }
        self.blocks.push(block);
        Ok(())
    }

    fn need(&mut self, name: &str) {
        if !self.has_need(name) {
            self.needs.push(name.to_owned());
        }
    }
}
