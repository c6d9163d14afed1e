//! `sessionproof rules` and `sessionproof explain`.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Result, bail};
use serde_json::json;
use sessionproof::cli::printable;
use sessionproof::{Rule, Suite, rules};

use crate::output::print;

/// With an adapter's command, the rules are those for its store, and for its scenarios.
pub fn list(as_json: bool, command: &[OsString]) -> Result<()> {
    let rules = match command.split_first() {
        Some((program, arguments)) => {
            Suite::new().adapter(Command::new(program).args(arguments)).selected_rules()?
        }
        None => rules().to_vec(),
    };
    if as_json {
        let object = |it: &Rule| json!({"id": it.id, "level": it.level, "needs": it.needs, "summary": it.summary});
        let objects: Vec<_> = rules.iter().map(object).collect();
        return Ok(print(serde_json::to_string_pretty(&objects)? + "\n")?);
    }
    let width = rules.iter().map(|rule| rule.id.len()).max().unwrap_or(0);
    let line =
        |Rule { id, level, summary, .. }: &Rule| format!("{id:width$}  {level:10}  {summary}\n");
    Ok(print(printable(&rules.iter().map(line).collect::<String>()))?)
}

/// Takes an id, or a test's name such as `jsonl::tail.torn`.
pub fn explain(name: &str) -> Result<()> {
    let id = name.rsplit("::").next().unwrap_or(name);
    let Some(Rule { id, needs, text, file, line, .. }) = rules().iter().find(|rule| rule.id == id)
    else {
        let near: Vec<_> =
            rules().iter().map(|it| it.id.as_str()).filter(|it| it.contains(id)).take(12).collect();
        if id.starts_with("scenario.") {
            bail!(
                "an adapter declares {id:?}; `sessionproof rules -- COMMAND` lists its scenarios, and specs/scenarios.md has their rules"
            );
        } else if near.is_empty() {
            bail!("there is no rule {id:?}; `sessionproof rules` lists them");
        }
        bail!("there is no rule {id:?}; did you mean one of: {}", near.join(", "));
    };
    let needs = if needs.is_empty() { "no claim".to_owned() } else { needs.join(", ") };
    Ok(print(format!("{id}   {file}:{line}   needs {needs}\n\n{text}\n"))?)
}
