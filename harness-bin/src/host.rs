//! `sessionproof host`.

use std::sync::Arc;

use anyhow::Result;
use sessionproof::host::Runtime;
use sessionproof::{Backend, Suite};
use sessionproof_host::Reference;

use crate::backends::{self, Server};
use crate::options::Options;
use crate::subjects::Subjects;

const DEFAULTS: &[&str] = &["jsonl", "sqlite"];
const BACKENDS_HELP: &str =
    "The stores to run the reference host over: jsonl, sqlite or postgres [default: the first two]";

#[derive(clap::Args)]
// Not `mut_arg`, which would move the backends behind the adapter's command.
#[command(mut_args(|it| if it.get_id() == "backends" { it.help(BACKENDS_HELP) } else { it }))]
pub struct Arguments {
    #[command(flatten)]
    subjects: Subjects,
    #[command(flatten)]
    options: Options,
}

pub fn run(Arguments { subjects, options }: &Arguments) -> Result<u8> {
    let reports = options.reserve_reports(subjects.files())?;
    let (mut suite, server) = (Suite::new(), subjects.server.given(&options.servers));
    for name in &subjects.names(DEFAULTS) {
        suite = suite.host(named(name, |name| backends::ready(name, &server))?);
    }
    suite = subjects.adapter().iter().fold(suite, Suite::host_adapter);
    options.run(reports, suite, "host", subjects.words(DEFAULTS))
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
