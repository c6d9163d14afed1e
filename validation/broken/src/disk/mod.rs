//! Defects that show only after a crash, a power loss or a failed call.

mod catalogue;
mod files;
mod flaw;
mod log;
mod releases;
mod repo;

use flaw::{Planted, Work};
use repo::Logs;
use sessionproof::Writers;

use crate::Defect;
use crate::defect::Subject;

pub(crate) fn defects() -> Vec<Defect> {
    let defects = catalogue::CATALOGUE.iter().map(|&(name, work, flaw, rules, description)| {
        let (base, writers) = if work == Work::Sharing {
            ("shared-logs", Writers::Many)
        } else {
            ("logs", Writers::One)
        };
        let logs = |planted| Subject::store(Logs(Planted(planted), writers));
        let defect =
            Defect::new(name, rules, description, (base, logs(None)), logs(Some((work, flaw))));
        Defect { gives_no_answer: work == Work::Connect, ..defect }
    });
    defects.chain(releases::defects()).collect()
}
