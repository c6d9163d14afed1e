//! All that is known of a place.

use std::collections::BTreeSet;

use crate::layer::Call;
use crate::model::Model;
use crate::scenario::Progress;
use crate::spec::{Memory, word};
use crate::{Capability, Claims, Page, Window, Write};

/// A copy can judge a copy of that place.
#[derive(Clone, Debug)]
pub(crate) struct Knowledge {
    pub model: Model,
    pub memory: Memory,
    pub touched: Touched,
    /// The store has followed another convention, so the rows that steps spell out no longer hold.
    /// The model still judges every answer.
    pub departed: bool,
    /// Set if the place is a scenario's. The model then knows nothing of it.
    pub scenario: Option<Progress>,
}

impl Knowledge {
    pub fn new(claims: &Claims) -> Self {
        Self {
            model: Model::new(claims.clone()),
            memory: Memory::default(),
            touched: Touched::default(),
            departed: false,
            scenario: None,
        }
    }
}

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
    pub recent: Option<usize>,
    pub page: Option<Page>,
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
    pub(super) fn reads(&self, id: &str) -> Vec<(&'static str, String, Call)> {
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
