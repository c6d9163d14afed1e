//! The table of operations as data, and calls as the wire spells them.
//!
//! It is no part of the API: `sessionproof` takes exactly one version of this crate.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::Call;
pub use super::operations::{Answer, OPERATIONS, Op, ReplyKind};
use crate::{Capability, Data, Entry, ForkPoint, Write};

/// One method of a store.
#[derive(Debug, PartialEq, Eq)]
pub struct Operation {
    /// The method of `SessionRepo`.
    pub method: &'static str,
    /// The names of its arguments, in order.
    pub arguments: &'static [&'static str],
    /// The variant of `Call`.
    pub variant: &'static str,
    /// The method on the wire.
    pub wire: &'static str,
    /// The param that tells it from another variant with the same wire name.
    pub selector: Option<&'static str>,
    /// What a store must claim before it is called.
    pub capability: Option<Capability>,
    /// What it returns.
    pub reply: ReplyKind,
    /// What it does to a store.
    pub effect: Effect,
}

/// What an operation does to a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Changes nothing.
    Read,
    /// Can change one session.
    Write,
    /// Acknowledges the connection's earlier writes.
    Barrier,
}

impl Call {
    /// Whether the call can change a session.
    pub fn is_write(&self) -> bool {
        self.operation().effect == Effect::Write
    }

    /// The sessions that the call names. A fork's source comes first.
    #[doc(hidden)]
    pub fn sessions(&self) -> impl Iterator<Item = &str> {
        let source = if let Self::Fork { source, .. } = self { Some(&**source) } else { None };
        source.into_iter().chain(self.session())
    }

    /// The entries that the call stores.
    #[doc(hidden)]
    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        let (writes, entries): (&mut [Write], &mut [Entry]) = match self {
            Self::Commit { writes, .. } => (writes, &mut []),
            Self::Import { entries, .. } | Self::Compact { entries, .. } => (&mut [], entries),
            _ => (&mut [], &mut []),
        };
        let written = writes
            .iter_mut()
            .filter_map(|it| if let Write::Entry(entry) = it { Some(entry) } else { None });
        written.chain(entries)
    }

    /// The capabilities without which the call may not be made.
    #[doc(hidden)]
    pub fn needs(&self) -> Vec<Capability> {
        let writes = if let Self::Commit { writes, .. } = self { &writes[..] } else { &[] };
        writes.iter().filter_map(need_of).chain(self.operation().capability).collect()
    }

    /// The call's params, without `conn`.
    #[doc(hidden)]
    pub fn params(&self) -> serde_json::Result<Json> {
        Ok(serde_json::to_value(self)?[self.operation().variant.to_lowercase()].take())
    }

    /// Reads a request; none if there is no such method.
    #[doc(hidden)]
    pub fn decode(method: &str, params: Json) -> Option<serde_json::Result<Self>> {
        let operation = (OPERATIONS.iter().filter(|it| it.wire == method))
            .filter(|it| it.selector.is_none_or(|param| !params[param].is_null()))
            .max_by_key(|it| it.selector.is_some())?;
        // A flattened option would read a malformed fork point as none, and fork everything.
        if method == "fork"
            && !params["at"].is_null()
            && let Err(cause) = ForkPoint::deserialize(&params)
        {
            return Some(Err(cause));
        }
        let tagged = [(operation.variant.to_lowercase(), params)].into_iter().collect();
        Some(serde_json::from_value(tagged))
    }
}

fn need_of(write: &Write) -> Option<Capability> {
    Some(match write {
        Write::Entry(_) => return None,
        Write::SetValue { data: Data::Bytes(_), .. } => Capability::BinaryValues,
        Write::SetValue { .. } | Write::DeleteValue { .. } => Capability::Values,
        Write::AppendElement { .. } | Write::DeleteList { .. } => Capability::Lists,
        Write::Usage(_) => Capability::Usage,
        Write::Projection(_) => Capability::Projections,
        Write::Alarm { .. } => Capability::Alarms,
    })
}

/// The `result` of a response line.
pub fn result<T: DeserializeOwned>(line: &[u8]) -> serde_json::Result<T> {
    #[derive(Deserialize)]
    #[serde(bound = "T: DeserializeOwned")]
    struct Response<T> {
        #[serde(deserialize_with = "T::deserialize")]
        result: T,
    }
    serde_json::from_slice::<Response<T>>(line).map(|response| response.result)
}

/// Reads an empty result. Null is what a function with no result gives in most languages.
pub(super) fn nothing(line: &[u8]) -> serde_json::Result<()> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object")]
    struct Nothing {}
    result::<Option<Nothing>>(line).map(drop)
}
