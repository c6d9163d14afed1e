//! `sessionproof run`.

use anyhow::Result;
use sessionproof::Suite;

use crate::backends::{self, DEFAULTS};
use crate::options::Options;
use crate::subjects::Subjects;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subjects: Subjects,
    #[command(flatten)]
    options: Options,
}

pub fn run(Arguments { subjects, options }: &Arguments) -> Result<u8> {
    let reports = options.reserve_reports(subjects)?;
    let (mut suite, server) = (Suite::new(), &subjects.server);
    for name in &subjects.names(DEFAULTS) {
        suite = suite
            .backend_served_by(backends::ready(name, server)?, &backends::serving(name, server)?);
    }
    suite = subjects.adapter().iter().fold(suite, Suite::adapter);
    options.run(reports, suite, "run", subjects.words(DEFAULTS))
}
