//! `sessionproof host`.

use std::ffi::OsString;
use std::sync::Arc;

use anyhow::Result;
use sessionproof::Suite;
use sessionproof::host::Runtime;
use sessionproof_host::Reference;

use crate::backends::{self, Server};
use crate::options::{Options, adapter_target};

const DEFAULTS: [&str; 2] = ["jsonl", "sqlite"];

#[derive(clap::Args)]
pub struct Arguments {
    /// The stores to run the reference host over: jsonl, sqlite or postgres [default: the first two]
    #[arg(value_name = "BACKEND")]
    backends: Vec<String>,
    /// The command that starts a host's adapter
    #[arg(last = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    server: Server,
    #[command(flatten)]
    options: Options,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let Arguments { backends: names, command, server, options } = arguments;
    let defaults = DEFAULTS.map(String::from);
    let names = if names.is_empty() && command.is_empty() { &defaults[..] } else { names };
    let mut suite = Suite::new();
    let mut targets = Vec::new();
    for name in names {
        suite = suite.host(named(name, server)?);
        targets.push(vec![name.clone()]);
    }
    if let Some(adapter) = backends::adapter(command) {
        suite = suite.host_adapter(&adapter);
        targets.push(adapter_target(command));
    }
    options.run(suite, "host", targets)
}

/// Offers the reference host over a built-in backend as an adapter.
pub fn serve(backend: &str, server: &Server) -> Result<()> {
    Ok(sessionproof::host::serve(named(backend, server)?)?)
}

/// The reference host over a backend, or a host of the self-test.
fn named(name: &str, server: &Server) -> Result<Arc<dyn Runtime>> {
    Ok(match sessionproof_broken::specimen(name).and_then(|specimen| specimen.host()) {
        Some(host) => host,
        None => Arc::new(Reference::new(backends::named(name, server)?)),
    })
}
