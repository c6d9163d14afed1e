//! How a failure shows, for those whose cause was not derived.

use super::Evidence;

/// The last step, and what was wrong with its answer.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Symptom {
    verb: String,
    wrong: String,
}

impl Symptom {
    pub fn of(evidence: &Evidence) -> Self {
        let last = evidence.history.iter().rfind(|it| it.number.is_some());
        let verb = last.and_then(|it| it.text.split(' ').next()).unwrap_or("rule").to_owned();
        Self { verb, wrong: last.map_or("", |it| &it.outcome).replace(' ', "-") }
    }

    pub fn id(&self) -> String {
        let id = format!("{}-{}", self.verb, self.wrong);
        id.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    }

    pub fn title(&self) -> String {
        format!("`{}` ends in {}.", self.verb, self.wrong)
    }
}
