//! Each kit's table is generated. With `SESSIONPROOF_BLESS=1` these tests write it anew.

use serde_json::{Value as Json, json};
use sessionproof::Capability;
use sessionproof::layer::table::{OPERATIONS, Operation};

use crate::{camel_case, path, read};

const NOTICE: &str =
    "Generated from the table of operations: see \"Add an operation\" in CONTRIBUTING.md.";

/// Python keeps three of the names for itself.
pub fn python_name(operation: &Operation) -> &'static str {
    match operation.method {
        "list" => "list_sessions",
        "import" => "import_entries",
        "export" => "export_entries",
        method => method,
    }
}

/// The param that chooses the method, where several have one wire name.
pub fn selector(operation: &Operation) -> Option<&'static str> {
    match operation.method {
        "commit_if" => Some("expectedSeq"),
        "fork_at" => Some("at"),
        _ => operation.selector,
    }
}

fn arguments(operation: &Operation) -> Vec<String> {
    operation.arguments.iter().map(|name| camel_case(name)).collect()
}

/// A line for each operation, with the fields that `Operation` has in both kits.
fn rows(name: fn(&Operation) -> String, line: fn([(&str, Json); 7]) -> String) -> String {
    let row = |it: &Operation| {
        line([
            ("name", json!(name(it))),
            ("wire", json!(it.wire)),
            ("selector", json!(selector(it))),
            ("capability", json!(it.capability)),
            ("params", json!(arguments(it))),
            ("reply", json!(format!("{:?}", it.reply))),
            ("field", json!(it.reply.field())),
        ])
    };
    OPERATIONS.iter().map(row).collect()
}

fn capabilities(indent: &str) -> String {
    Capability::ALL.iter().map(|it| format!("{indent}\"{it}\",\n")).collect()
}

fn assert_current(file: &str, text: &str) {
    if std::env::var_os("SESSIONPROOF_BLESS").is_some() {
        std::fs::write(path(file), text).unwrap();
    }
    assert!(read(file) == text, "{file} is out of date; run this test with SESSIONPROOF_BLESS=1");
}

#[test]
fn the_node_table_is_current() {
    let rows = rows(
        |it| camel_case(it.method),
        |row| format!("  {{ {} }},\n", row.map(|(name, it)| format!("{name}: {it}")).join(", ")),
    );
    let capabilities = capabilities("  ");
    let text = format!(
        "// {NOTICE}

export const CAPABILITIES = [
{capabilities}];

// biome-ignore format: one operation a line
export const OPERATIONS = /** @type {{const}} */ ([
{rows}]);
"
    );
    assert_current("kits/node/src/operations.mjs", &text);
}

#[test]
fn the_python_table_is_current() {
    let rows = rows(
        |it| python_name(it).to_owned(),
        |row| {
            let values =
                row.map(|(_, it)| if it.is_null() { "None".into() } else { it.to_string() });
            format!("    Operation({}),\n", values.join(", "))
        },
    );
    let capabilities = capabilities("    ");
    let text = format!(
        "# {NOTICE}
# ruff: noqa: E501

from typing import Literal, NamedTuple

Capability = Literal[
{capabilities}]


class Operation(NamedTuple):
    name: str
    wire: str
    selector: str | None
    capability: Capability | None
    params: list[str]
    reply: str
    field: str | None


OPERATIONS = [
{rows}]  # fmt: skip
"
    );
    assert_current("kits/python/sessionproof/_operations.py", &text);
}

#[test]
fn the_node_types_have_every_capability_and_method() {
    let types: String = read("kits/node/src/index.d.mts").split_whitespace().collect();
    for capability in Capability::ALL {
        assert!(types.contains(&format!("|\"{capability}\"")), "`Capability` lacks {capability}");
    }
    let types = types.replace("?(", "(");
    for operation in OPERATIONS {
        let name = camel_case(operation.method);
        let signature =
            [";", "*/"].iter().find_map(|it| types.split_once(&format!("{it}{name}(store:S")));
        let (_, rest) = signature.unwrap_or_else(|| panic!("`Adapter` lacks {name}()"));
        let declared = rest.split(')').next().unwrap().split(',');
        let declared: Vec<_> = declared.filter_map(|it| Some(it.split_once(':')?.0)).collect();
        assert_eq!(declared, arguments(operation), "{name}()");
    }
}
