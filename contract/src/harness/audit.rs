//! Reading back everything that a place should hold.

use std::collections::BTreeSet;

use super::{Driver, Verdict};
use crate::layer::Call;
use crate::model::Tolerance;
use crate::spec::word;
use crate::{Capability, Claims, Page, Window, Write};

/// The keys that any session was written under. Each is read in every session, to find leaks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Touched {
    namespaces: BTreeSet<String>,
    lists: BTreeSet<(String, String)>,
    projections: BTreeSet<String>,
    usage: bool,
    alarm: bool,
    metadata: bool,
    /// The latest `last` and `limit` that were asked for. The audit then asks for them too.
    recent: Option<usize>,
    page: Option<Page>,
    /// Ids that the store may refuse outright, unless it has accepted a write to them.
    pub awkward_ids: BTreeSet<String>,
}

impl Touched {
    pub fn note(&mut self, call: &Call) {
        match call {
            Call::Annotate { .. } => self.metadata = true,
            Call::Recent { last, .. } => self.recent = Some(*last),
            Call::ListPage { page } => self.page = Some(Page::new(page.limit, None)),
            _ => {}
        }
        let Call::Commit { writes, .. } = call else { return };
        for write in writes {
            match write {
                Write::SetValue { namespace, .. } => _ = self.namespaces.insert(namespace.clone()),
                Write::AppendElement { namespace, key, .. } => {
                    _ = self.lists.insert((namespace.clone(), key.clone()))
                }
                Write::Projection(row) => _ = self.projections.insert(row.name.clone()),
                Write::Usage(_) => self.usage = true,
                Write::Alarm { .. } => self.alarm = true,
                Write::Entry(_) | Write::DeleteValue { .. } | Write::DeleteList { .. } => {}
                other => unreachable!("nothing reads back {other:?}"),
            }
        }
    }

    /// Drops the keys that a store with these claims cannot be asked for.
    pub fn keep_only(&mut self, claims: &Claims) {
        self.namespaces.retain(|_| claims.can(Capability::Values));
        self.lists.retain(|_| claims.can(Capability::Lists));
        self.projections.retain(|_| claims.can(Capability::Projections));
        self.usage &= claims.can(Capability::Usage);
        self.alarm &= claims.can(Capability::Alarms);
        self.metadata &= claims.can(Capability::Metadata);
    }

    /// Each read beside the log, with the words that follow its session in a step.
    fn reads(&self, id: &str) -> Vec<(&'static str, String, Call)> {
        let session = || id.to_owned();
        let mut reads = Vec::new();
        for namespace in &self.namespaces {
            let call = Call::Values {
                session: session(),
                namespace: namespace.clone(),
                prefix: String::new(),
            };
            reads.push(("values", word(namespace), call));
        }
        for (namespace, key) in self.lists.iter().cloned() {
            let address = format!("{} {}", word(&namespace), word(&key));
            reads.push((
                "elements",
                address,
                Call::Elements { session: session(), namespace, key, window: Window::default() },
            ));
        }
        for name in &self.projections {
            reads.push((
                "projection",
                word(name),
                Call::Projection { session: session(), name: name.clone() },
            ));
        }
        if self.usage {
            reads.push((
                "usage",
                String::new(),
                Call::Usage { session: session(), window: Window::default() },
            ));
            reads.push(("totals", String::new(), Call::Totals { session: session() }));
        }
        if self.metadata {
            reads.push(("metadata", String::new(), Call::Metadata { session: session() }));
        }
        if self.alarm {
            reads.push(("alarm", String::new(), Call::Alarm { session: session() }));
        }
        reads
    }
}

impl Driver<'_> {
    /// Compares all of the store with the model. A read enters the history only if it is wrong.
    pub fn audit(&mut self) -> Verdict {
        self.audit_tolerating(Tolerance::Strict)
    }

    pub fn audit_tolerating(&mut self, tolerance: Tolerance) -> Verdict {
        self.audit_own(tolerance)?;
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
