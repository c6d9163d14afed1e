//! `sessionproof host`.

use std::ffi::OsString;
use std::sync::Arc;

use anyhow::Result;
use sessionproof::host::Runtime;
use sessionproof::{Backend, Suite};
use sessionproof_host::Reference;

use crate::backends::{self, Server};
use crate::options::{Options, adapter_target};

const DEFAULTS: &[&str] = &["jsonl", "sqlite"];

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
    let mut suite = Suite::new();
    let mut targets = Vec::new();
    for name in &backends::chosen(names, command, DEFAULTS) {
        suite = suite.host(named(name, |name| backends::ready(name, server))?);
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
    Ok(sessionproof::host::serve(named(backend, |name| backends::named(name, server))?)?)
}

/// A host of the self-test, or else the reference host over the store of that name.
fn named(
    name: &str,
    store: impl FnOnce(&str) -> Result<Arc<dyn Backend>>,
) -> Result<Arc<dyn Runtime>> {
    Ok(match sessionproof_broken::specimen(name).and_then(|specimen| specimen.host()) {
        Some(host) => host,
        None => Arc::new(Reference::new(store(name)?)),
    })
}
