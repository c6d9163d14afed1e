//! One line of a `steps` block.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use super::Expectation;
use super::scope::{Memory, Scope};
use super::terms::{Args, json, split, unquote, with_words_replaced};
use super::writes::{annotations, writes};
use crate::layer::Call;
use crate::layer::table::{OPERATIONS, Operation};
use crate::model::Model;
use crate::text::shortened;
use crate::{Branch, Entry, ForkPoint, Order, Page, Scan, Window, Write};

/// What a step does.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action {
    Call(Call),
    Reconnect,
    /// Disconnect, and connect from a new process.
    Restart,
    /// `kill -9` between two calls, and connect from a new process.
    Kill,
    /// Go on with the connection of this name, and leave the others open.
    Switch(String),
    /// Disconnect, and connect as this owner.
    Owner(String),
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

    /// The number of terms that follow the operation and its session.
    pub fn arguments(&self) -> usize {
        self.terms.len().saturating_sub(2)
    }

    /// The step without these arguments, if it still is one.
    pub fn without(&self, arguments: std::ops::Range<usize>) -> Option<Self> {
        let mut step = self.clone();
        step.terms.drain(arguments.start + 2..arguments.end + 2);
        step.outline().is_ok().then_some(step)
    }

    /// The session that the step starts from, if it is a call.
    pub fn subject(&self) -> Option<String> {
        unquote(self.terms.get(1)?).ok()
    }

    /// The step with other ids for the entries that it names as plain words.
    pub fn with_ids(&self, ids: &BTreeMap<String, String>) -> Self {
        let mut step = self.clone();
        step.terms.iter_mut().skip(2).for_each(|term| *term = with_words_replaced(term, ids));
        step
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
            "owner" => Action::Owner(args.word("the owner")?),
            verb => Action::Call(call(verb, &mut args, scope)?),
        };
        args.finish()?;
        Ok(action)
    }
}

/// The step of an operation is its wire name and then its arguments.
fn call(verb: &str, args: &mut Args, scope: &mut Scope) -> Result<Call, String> {
    let steps = || OPERATIONS.iter().filter(|it| it.method == it.wire && it.wire != "disconnect");
    let Some(operation) = steps().find(|it| it.wire == verb) else {
        return Err(format!(
            "`{}` is not an operation; use one of: {}, reconnect, restart, kill, switch, owner",
            shortened(verb, 40),
            steps().map(|it| it.wire).collect::<Vec<_>>().join(", ")
        ));
    };
    if verb == "list"
        && let Some(limit) = limit(args)?
    {
        return Ok(Call::ListPage { page: Page::new(limit, None) });
    } else if operation.arguments.is_empty() {
        return of_words(operation, None, args);
    }
    let session = args.word("the session")?;
    Ok(match verb {
        "commit" => Call::Commit {
            expected_seq: args
                .flag("if-unchanged")
                .then(|| scope.next_seq(&session))
                .transpose()?,
            writes: writes(args, scope.last_entry(&session), scope)?,
            session,
        },
        "import" => {
            let given = entries(verb, args, scope)?;
            Call::Import {
                session,
                entries: if given.is_empty() { scope.exported()? } else { given },
            }
        }
        "entries" => match args.number("last")?.map(NonZeroUsize::get) {
            Some(last) => Call::Recent { session, last },
            None => Call::Entries { session },
        },
        "update" => Call::Update {
            session,
            id: args.word("the entry")?,
            payload: args.next().map_or_else(|| Ok(scope.fresh_payload()), json)?,
        },
        "compact" => Call::Compact {
            session,
            through: args.word("the last entry to replace")?,
            entries: entries(verb, args, scope)?,
        },
        "annotate" => Call::Annotate { session, fields: annotations(args)? },
        "fork" => Call::Fork {
            source: session,
            point: args.named_word("at")?.map(|at| {
                if args.flag("before") { ForkPoint::before(at) } else { ForkPoint::at(at) }
            }),
            session: args.word("the new session")?,
        },
        "values" => Call::Values {
            session,
            namespace: args.word("the namespace")?,
            prefix: args.next().map(unquote).transpose()?.unwrap_or_default(),
        },
        "elements" => Call::Elements {
            window: page(&session, args, scope)?,
            namespace: args.word("the namespace")?,
            key: args.word("the key")?,
            session,
        },
        "usage" => Call::Usage { window: range(&session, args, scope)?, session },
        "scan" => {
            let mut scan = Scan::default();
            (scan.kind, scan.window) = (args.named_word("type")?, range(&session, args, scope)?);
            Call::Scan { session, scan }
        }
        "branch" => {
            let mut branch = Branch::new(args.word("the leaf")?);
            branch.stop_at_id = args.named_word("stop-id")?;
            branch.stop_at_type = args.named_word("stop-type")?;
            branch.kind = args.named_word("type")?;
            (branch.cursor, branch.limit) = (seq("after", &session, args, scope)?, limit(args)?);
            Call::Branch { session, branch }
        }
        _ => of_words(operation, Some(session), args)?,
    })
}

fn entries(verb: &str, args: &mut Args, scope: &mut Scope) -> Result<Vec<Entry>, String> {
    let entry = |write| match write {
        Write::Entry(entry) => Ok(entry),
        _ => Err(format!("`{verb}` takes only entries")),
    };
    writes(args, None, scope)?.into_iter().map(entry).collect()
}

/// The call of an operation whose arguments are all ids or keys, which needs no grammar of its own.
fn of_words(
    operation: &Operation,
    session: Option<String>,
    args: &mut Args,
) -> Result<Call, String> {
    let mut params = serde_json::json!({"session": session});
    for name in operation.arguments.iter().skip(1) {
        params[name] = args.word(&format!("the argument `{name}`"))?.into();
    }
    let call = Call::decode(operation.wire, params).and_then(Result::ok);
    call.ok_or_else(|| format!("the step language cannot spell `{}`", operation.wire))
}

fn range(session: &str, args: &mut Args, scope: &Scope) -> Result<Window, String> {
    let (from, to) = (seq("from", session, args, scope)?, seq("to", session, args, scope)?);
    let mut window = page(session, args, scope)?;
    (window.from, window.to) = (from, to);
    Ok(window)
}

fn page(session: &str, args: &mut Args, scope: &Scope) -> Result<Window, String> {
    let mut window = Window::default();
    window.cursor = seq("after", session, args, scope)?;
    window.order = if args.flag("desc") { Order::Desc } else { Order::Asc };
    window.limit = limit(args)?;
    Ok(window)
}

fn limit(args: &mut Args) -> Result<Option<usize>, String> {
    Ok(args.number("limit")?.map(NonZeroUsize::get))
}

fn seq(name: &str, session: &str, args: &mut Args, scope: &Scope) -> Result<Option<u64>, String> {
    args.named(name).map(|term| scope.seq(session, term)).transpose()
}
