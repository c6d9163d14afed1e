//! `sessionproof run`.

use std::ffi::OsString;

use anyhow::Result;
use sessionproof::Suite;

use crate::backends::{self, Server};
use crate::options::{Options, adapter_target};

#[derive(clap::Args)]
pub struct Arguments {
    /// memory, jsonl, sqlite, postgres or write-behind [default: the first three]
    #[arg(value_name = "BACKEND")]
    backends: Vec<String>,
    /// The command that starts an adapter
    #[arg(last = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    server: Server,
    #[command(flatten)]
    options: Options,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let Arguments { backends: names, command, server, options } = arguments;
    let mut suite = Suite::new();
    let mut targets = Vec::new();
    for name in &backends::chosen(names, command, backends::DEFAULTS) {
        suite = suite
            .backend_served_by(backends::ready(name, server)?, &backends::serving(name, server)?);
        targets.push(vec![name.clone()]);
    }
    if let Some(adapter) = backends::adapter(command) {
        suite = suite.adapter(&adapter);
        targets.push(adapter_target(command));
    }
    options.run(suite, "run", targets)
}
