//! Defects that show only after a crash, a power loss or a failed call.

mod catalogue;
mod files;
mod flaw;
mod log;
mod releases;
mod repo;

use flaw::{Planted, Work};
use repo::Logs;

use crate::Defect;
use crate::defect::Subject;

pub(crate) fn defects() -> Vec<Defect> {
    let logs = |planted| Subject::store(Logs(Planted(planted)));
    let defects =
        catalogue::CATALOGUE.iter().map(|&(name, work, flaw, rules, description)| Defect {
            gives_no_answer: work == Work::Connect,
            ..Defect::new(name, rules, description, ("logs", logs(None)), logs(Some((work, flaw))))
        });
    defects.chain(releases::defects()).collect()
}
