//! One line of a `steps` block.

use std::num::NonZeroUsize;

use super::Expectation;
use super::scope::{Memory, Scope};
use super::terms::{Args, split, unquote};
use super::writes::writes;
use crate::layer::Call;
use crate::model::Model;
use crate::text::shortened;
use crate::{Branch, ForkPoint, Order, Scan, Window, Write};

/// What a step does.
#[derive(Debug)]
pub(crate) enum Action {
    Call(Call),
    Reconnect,
    /// Disconnect, and connect from a new process.
    Restart,
    /// `kill -9` between two calls, and connect from a new process.
    Kill,
    /// Go on with the connection of this name, and leave the others open.
    Switch(String),
}

/// A line stays as terms until it runs, since it may refer to what the store answered before.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    terms: Vec<String>,
    pub expected: Option<Expectation>,
}

impl Step {
    /// Reads a line; a blank line or a comment gives none.
    pub fn parse(line: &str) -> Result<Option<Self>, String> {
        let terms = split(line)?;
        if terms.is_empty() {
            return Ok(None);
        }
        let arrow = terms.iter().position(|term| *term == "->");
        let step = Self {
            terms: terms[..arrow.unwrap_or(terms.len())]
                .iter()
                .map(|term| (*term).to_owned())
                .collect(),
            expected: arrow.map(|at| Expectation::parse(&terms[at + 1..])).transpose()?,
        };
        match step.outline()? {
            Action::Call(_) => {}
            _ if step.expected.is_some() => return Err("this step has no result to expect".into()),
            _ => {}
        }
        Ok(Some(step))
    }

    /// The step without what it expects.
    pub fn text(&self) -> String {
        self.terms.join(" ")
    }

    /// The action, with nothing filled in that depends on earlier steps.
    pub fn outline(&self) -> Result<Action, String> {
        self.action(&mut Scope { memory: &mut Memory::default(), model: None })
    }

    pub fn resolve(&self, memory: &mut Memory, model: &Model) -> Result<Action, String> {
        self.action(&mut Scope { memory, model: Some(model) })
    }

    fn action(&self, scope: &mut Scope) -> Result<Action, String> {
        let (verb, rest) =
            self.terms.split_first().ok_or("the operation before `->` is missing")?;
        let mut args = Args::new(rest.iter().map(String::as_str));
        let action = match verb.as_str() {
            "reconnect" => Action::Reconnect,
            "restart" => Action::Restart,
            "kill" => Action::Kill,
            "switch" => Action::Switch(args.word("the connection's name")?),
            "list" => Action::Call(Call::List {}),
            "flush" => Action::Call(Call::Flush {}),
            _ if SESSION_VERBS.contains(&verb.as_str()) => {
                Action::Call(call(verb, args.word("the session")?, &mut args, scope)?)
            }
            _ => {
                return Err(format!(
                    "`{}` is not an operation; use one of: {}, list, flush, reconnect, restart, kill, switch",
                    shortened(verb, 40),
                    SESSION_VERBS.join(", ")
                ));
            }
        };
        args.finish()?;
        Ok(action)
    }
}

const SESSION_VERBS: &[&str] = &[
    "create",
    "open",
    "delete",
    "commit",
    "entries",
    "fork",
    "export",
    "import",
    "locate",
    "value",
    "values",
    "elements",
    "usage",
    "totals",
    "projection",
    "alarm",
    "entry",
    "scan",
    "branch",
];

fn call(verb: &str, session: String, args: &mut Args, scope: &mut Scope) -> Result<Call, String> {
    Ok(match verb {
        "create" => Call::Create { session },
        "open" => Call::Open { session },
        "delete" => Call::Delete { session },
        "entries" => Call::Entries { session },
        "export" => Call::Export { session },
        "locate" => Call::Locate { session },
        "totals" => Call::Totals { session },
        "alarm" => Call::Alarm { session },
        "commit" => Call::Commit {
            expected_seq: args
                .flag("if-unchanged")
                .then(|| scope.next_seq(&session))
                .transpose()?,
            writes: writes(args, scope.last_entry(&session), scope)?,
            session,
        },
        "import" => {
            let entry = |write| match write {
                Write::Entry(entry) => Ok(entry),
                _ => Err("`import` takes only entries"),
            };
            let given: Vec<_> =
                writes(args, None, scope)?.into_iter().map(entry).collect::<Result<_, _>>()?;
            Call::Import {
                session,
                entries: if given.is_empty() { scope.exported()? } else { given },
            }
        }
        "fork" => Call::Fork {
            source: session,
            point: args.named_word("at")?.map(|at| ForkPoint { at, before: args.flag("before") }),
            session: args.word("the new session")?,
        },
        "value" => Call::Value {
            session,
            namespace: args.word("the namespace")?,
            key: args.word("the key")?,
        },
        "values" => Call::Values {
            session,
            namespace: args.word("the namespace")?,
            prefix: args.next().map(unquote).transpose()?.unwrap_or_default(),
        },
        "projection" => Call::Projection { session, name: args.word("the projection's name")? },
        "entry" => Call::Entry { session, id: args.word("the entry")? },
        "elements" => Call::Elements {
            window: page(&session, args, scope)?,
            namespace: args.word("the namespace")?,
            key: args.word("the key")?,
            session,
        },
        "usage" => Call::Usage { window: range(&session, args, scope)?, session },
        "scan" => Call::Scan {
            scan: Scan { kind: args.named_word("type")?, window: range(&session, args, scope)? },
            session,
        },
        _ => Call::Branch {
            branch: Branch {
                leaf: args.word("the leaf")?,
                stop_at_id: args.named_word("stop-id")?,
                stop_at_type: args.named_word("stop-type")?,
                kind: args.named_word("type")?,
                cursor: seq("after", &session, args, scope)?,
                limit: limit(args)?,
            },
            session,
        },
    })
}

fn range(session: &str, args: &mut Args, scope: &Scope) -> Result<Window, String> {
    let (from, to) = (seq("from", session, args, scope)?, seq("to", session, args, scope)?);
    Ok(Window { from, to, ..page(session, args, scope)? })
}

fn page(session: &str, args: &mut Args, scope: &Scope) -> Result<Window, String> {
    Ok(Window {
        cursor: seq("after", session, args, scope)?,
        order: if args.flag("desc") { Order::Desc } else { Order::Asc },
        limit: limit(args)?,
        ..Window::default()
    })
}

fn limit(args: &mut Args) -> Result<Option<usize>, String> {
    Ok(args.number("limit")?.map(NonZeroUsize::get))
}

fn seq(name: &str, session: &str, args: &mut Args, scope: &Scope) -> Result<Option<u64>, String> {
    args.named(name).map(|term| scope.seq(session, term)).transpose()
}
