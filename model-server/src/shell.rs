//! Finds the tool that runs a shell command.

use serde_json::{Value, json};

use crate::conversation::{Call, Request, Tool};
use crate::schema;

/// The names that programs give it, the likeliest first.
const NAMES: [&str; 12] = [
    "bash",
    "shell",
    "run_shell_command",
    "shell_command",
    "exec_command",
    "execute_command",
    "execute_bash",
    "run_command",
    "run_commands",
    "run_terminal_cmd",
    "terminal",
    "exec",
];

const ARGUMENTS: [&str; 3] = ["command", "cmd", "commands"];

/// A tool that runs a line for `sh`.
#[derive(Clone, Debug, PartialEq)]
pub struct ShellTool {
    tool: Tool,
    argument: &'static str,
}

impl Request {
    /// The shell tool among those offered. It is known by its name, in any case and after any
    /// prefix that ends in `__`, and by an argument named `command`, `cmd` or `commands`.
    pub fn shell_tool(&self) -> Option<ShellTool> {
        NAMES.iter().find_map(|name| {
            let mut named = self.tools.iter().filter(|tool| {
                tool.name.rsplit("__").next().is_some_and(|last| last.eq_ignore_ascii_case(name))
            });
            named.find_map(|tool| {
                let properties = &tool.parameters["properties"];
                let argument = ARGUMENTS.into_iter().find(|name| properties.get(name).is_some())?;
                Some(ShellTool { tool: tool.clone(), argument })
            })
        })
    }
}

impl ShellTool {
    /// Its name, as offered.
    pub fn name(&self) -> &str {
        &self.tool.name
    }

    /// A call that runs `command`. Other required arguments get a value of their type.
    pub fn call(&self, id: impl Into<String>, command: &str) -> Call {
        let schema = &self.tool.parameters;
        let mut arguments = schema::example(schema).as_object().cloned().unwrap_or_default();
        let is_list = schema::type_of(&schema["properties"][self.argument]) == "array";
        let value = match self.argument {
            "commands" => json!([command]),
            _ if is_list => json!(["sh", "-c", command]),
            _ => json!(command),
        };
        arguments.insert(self.argument.to_owned(), value);
        Call {
            id: id.into(),
            name: self.tool.name.clone(),
            arguments: Value::from(arguments).to_string(),
        }
    }
}
