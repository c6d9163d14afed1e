//! Stores made of one function over another store, and runs of the suite on them.

use std::sync::Arc;

use sessionproof::layer::{Call, Layer, Layered, Reply};
use sessionproof::report::{BackendReport, Outcome, Report};
use sessionproof::{
    Backend, Capability, Claims, ErrorKind, Level, Place, Result, SessionRepo, Suite, Totals, rules,
};

/// Makes a call on the store beneath.
pub type Inner<'a> = &'a mut dyn FnMut(Call) -> Result<Reply>;
type Answer = Arc<dyn Fn(Inner, Call) -> Result<Reply> + Send + Sync>;

pub struct Variant {
    base: Arc<dyn Backend>,
    claims: Claims,
    answer: Answer,
}

pub fn variant(
    base: impl Backend + 'static,
    answer: impl Fn(Inner, Call) -> Result<Reply> + Send + Sync + 'static,
) -> Variant {
    Variant { claims: base.claims(), base: Arc::new(base), answer: Arc::new(answer) }
}

impl Variant {
    pub fn with(self, capabilities: impl IntoIterator<Item = Capability>) -> Self {
        Self { claims: self.claims.with(capabilities), ..self }
    }

    pub fn without(self, capabilities: impl IntoIterator<Item = Capability>) -> Self {
        Self { claims: self.claims.without(capabilities), ..self }
    }
}

impl Backend for Variant {
    fn name(&self) -> String {
        self.base.name()
    }

    fn claims(&self) -> Claims {
        self.claims.clone()
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        Ok(Box::new(Layered(Connection(self.base.connect(place)?, self.answer.clone()))))
    }
}

struct Connection(Box<dyn SessionRepo>, Answer);

impl Layer for Connection {
    fn call(&mut self, call: Call) -> Result<Reply> {
        self.1(&mut |call| call.apply(&mut *self.0), call)
    }
}

pub fn store(name: &str) -> Arc<dyn Backend> {
    sessionproof_broken::specimen(name).unwrap().store().unwrap()
}

/// The store without `lifecycle`: a commit makes its session, and a missing one may read as empty.
pub fn implicit(base: impl Backend + 'static, reads_empty: bool) -> Variant {
    let answer = move |inner: Inner, call: Call| {
        let result = inner(call.clone());
        if !result.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return result;
        }
        Ok(match &call {
            Call::Commit { session, .. } => {
                inner(Call::Create { session: session.clone() })?;
                let result = inner(call.clone());
                if result.is_err() {
                    inner(Call::Delete { session: session.clone() }).ok();
                }
                return result;
            }
            _ if !reads_empty => return result,
            Call::Entries { .. } | Call::Export { .. } | Call::Scan { .. } => {
                Reply::Entries(vec![])
            }
            Call::Recent { .. } => Reply::Entries(vec![]),
            Call::Metadata { .. } => Reply::Metadata(Default::default()),
            Call::Annotate { .. } => Reply::Done,
            Call::Entry { .. } | Call::Pop { .. } => Reply::Entry(None),
            Call::Value { .. } => Reply::Value(None),
            Call::Values { .. } => Reply::Values(vec![]),
            Call::Elements { .. } => Reply::Elements(vec![]),
            Call::Usage { .. } => Reply::Usage(vec![]),
            Call::Totals { .. } => Reply::Totals(Totals::default()),
            Call::Projection { .. } => Reply::Projection(None),
            Call::Alarm { .. } => Reply::Alarm(None),
            _ => return result,
        })
    };
    variant(base, answer).without([Capability::Lifecycle])
}

/// These are slow, and do not depend on how a store answers.
const NEVER_RUN: &[&str] = &["crash.", "power.", "fault.", "log.large"];
/// Each takes seconds in a debug build.
const AT_SCALE: &[&str] = &["log.long", "log.many-commits", "list.many", "payload.large"];

/// The safety rules, but for the slowest and those that start with one of `left_out`.
pub fn safety_rules(backend: impl Backend + 'static, left_out: &[&str]) -> Suite {
    let ids = rules().iter().map(|rule| &rule.id);
    let is_left_out = |id: &str| NEVER_RUN.iter().chain(left_out).any(|it| id.starts_with(it));
    let suite = Suite::new().backend(backend).level(Level::Safety).seed(7);
    ids.filter(|id| !is_left_out(id)).fold(suite, Suite::rule)
}

pub fn run_rule(backend: impl Backend + 'static, rule: &str, seed: u64) -> Report {
    Suite::new().backend(backend).rule(rule).seed(seed).run().unwrap()
}

#[track_caller]
pub fn assert_safe(backend: impl Backend + 'static) -> BackendReport {
    assert_passes(backend, &[])
}

#[track_caller]
pub fn assert_safe_below_scale(backend: impl Backend + 'static) -> BackendReport {
    assert_passes(backend, AT_SCALE)
}

#[track_caller]
fn assert_passes(backend: impl Backend + 'static, left_out: &[&str]) -> BackendReport {
    let claims = backend.claims();
    let mut report = safety_rules(backend, left_out).run().unwrap();
    assert!(report.conforms(), "{claims:?}\n{report}");
    assert!(report.backends[0].count(Outcome::Pass) >= 25, "{report}");
    report.backends.remove(0)
}
