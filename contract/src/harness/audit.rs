//! Reading back everything that a place should hold.

use super::{Driver, Verdict};
use crate::Capability;
use crate::history::Request;
use crate::layer::Call;
use crate::model::Tolerance;
use crate::spec::word;

impl Driver<'_> {
    /// Compares all of the store with the model. A read enters the history only if it is wrong.
    pub fn audit(&mut self) -> Verdict {
        self.audit_tolerating(Tolerance::Strict)
    }

    pub fn audit_tolerating(&mut self, tolerance: Tolerance) -> Verdict {
        self.audit_own(tolerance)?;
        self.link.history.quiet_request(Request::Audit);
        let (own, others) = (self.link.owner.clone(), self.known.model.other_owners());
        // After an error that is tolerated, a store need not be able to disconnect.
        if others.is_empty() || tolerance != Tolerance::Strict || !self.link.cx.is_durable() {
            return Ok(());
        }
        for owner in &others {
            self.connect_as(owner)?;
            self.audit_own(tolerance)?;
        }
        self.connect_as(&own)
    }

    /// Partial reads come first, since a whole one may repair what they would trip over.
    fn audit_own(&mut self, tolerance: Tolerance) -> Verdict {
        if let Some(page) = self.known.touched.page.clone() {
            let text = format!("list limit={}", page.limit);
            self.read_quietly(&text, &Call::ListPage { page }, tolerance)?;
        }
        let ids: Vec<String> = self.known.model.sessions().map(str::to_owned).collect();
        ids.iter().try_for_each(|id| self.read_session(id, tolerance))?;
        if self.can(Capability::Listing) {
            self.read_quietly("list", &Call::List {}, tolerance)?;
        }
        Ok(())
    }

    pub fn audit_session(&mut self, id: &str) -> Verdict {
        self.read_session(id, Tolerance::Strict)
    }

    fn read_session(&mut self, id: &str, tolerance: Tolerance) -> Verdict {
        let refusable = self.known.touched.awkward_ids.contains(id) && !self.known.model.exists(id);
        let tolerance = if refusable { Tolerance::AnyError } else { tolerance };
        self.reads_of(id)
            .iter()
            .try_for_each(|(text, call)| self.read_quietly(text, call, tolerance))
    }

    /// The calls that show all of a session, each with its step.
    pub fn reads_of(&self, id: &str) -> Vec<(String, Call)> {
        let recent = |last| {
            ("entries", format!("last={last}"), Call::Recent { session: id.to_owned(), last })
        };
        let mut reads = Vec::from_iter(self.known.touched.recent.map(recent));
        reads.push(("entries", String::new(), Call::Entries { session: id.to_owned() }));
        if self.can(Capability::Lifecycle) {
            reads.push(("open", String::new(), Call::Open { session: id.to_owned() }));
        }
        reads.extend(self.known.touched.reads(id));
        let step = |verb, rest| format!("{verb} {} {rest}", word(id)).trim_end().to_owned();
        reads.into_iter().map(|(verb, rest, call)| (step(verb, rest), call)).collect()
    }

    fn read_quietly(&mut self, text: &str, call: &Call, tolerance: Tolerance) -> Verdict {
        let result = self.ask(text, call)?;
        self.judge_quietly(text, call, &result, tolerance)
    }
}
