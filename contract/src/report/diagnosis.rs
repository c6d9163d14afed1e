//! What the harness worked out about a failure.

use serde::{Deserialize, Serialize};

/// A cause that was derived from a recording of the store.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The kind of mistake, such as `renamed-before-sync`. It stays the same between releases.
    pub id: String,
    /// The mistake, in one sentence.
    pub title: String,
    /// `FILE:LINE` in the store's source, if the mistake is at one call and its line is known.
    pub location: Option<String>,
    /// What to change.
    pub fix: String,
    /// What was measured to show that this is the cause.
    pub proof: String,
    /// The kind of call and of file, which stands in for the location where that is not known.
    #[serde(skip)]
    site: Option<String>,
}

/// What a failure does to acknowledged entries, from the least grave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Harm {
    #[default]
    Other,
    LosesNewData,
    /// They were safely stored before the work began that the crash interrupted.
    LosesOldData,
}

impl Diagnosis {
    pub(crate) fn new(id: &str, title: impl Into<String>, fix: impl Into<String>) -> Self {
        let (title, fix) = (title.into(), fix.into());
        Self { id: id.to_owned(), title, location: None, fix, proof: String::new(), site: None }
    }

    pub(crate) fn at(self, location: Option<&str>, site: String) -> Self {
        Self { location: location.map(str::to_owned), site: Some(site), ..self }
    }

    pub(crate) fn proved_by(self, proof: impl Into<String>) -> Self {
        Self { proof: proof.into(), ..self }
    }

    /// Equal for failures that one change would mend.
    pub(crate) fn key(&self) -> (&str, Option<&str>) {
        (&self.id, self.location.as_deref().or(self.site.as_deref()))
    }
}
