//! Where old data comes from, and which claims two releases share.

use super::histories::History;
use crate::engine::{Executor, Start};
use crate::harness::{Answered, Context, Depth, Knowledge, Stop, Verdict};
use crate::history::FaultKind;
use crate::layer::Call;
use crate::model::Tolerance;
use crate::report::SkipReason;
use crate::text::{counted, shortened};
use crate::{Capability, Claims, Place};

/// These say how a store must be called, so a release keeps them whatever the other one claims.
const CALLING_CONVENTIONS: &[Capability] = &[
    Capability::Lifecycle,
    Capability::Flush,
    Capability::Server,
    Capability::Owners,
    Capability::LazySessions,
    Capability::OneWrite,
    Capability::PermanentValues,
    Capability::ForkNewIds,
    Capability::SingleWriterSessions,
];

/// An earlier release, by its position among those of its kind.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Live(usize),
    Frozen(usize),
}

/// Runs the check for each earlier release, with the new one limited to the claims that they share.
/// The rule is not measured if no check could be made.
pub(super) fn for_each_origin(
    cx: &Context,
    check: impl Fn(&Context, Origin) -> Verdict,
) -> Verdict {
    let live = (0..cx.store.earlier_releases.len()).map(Origin::Live);
    let origins: Vec<_> = live.chain((0..cx.store.frozen.len()).map(Origin::Frozen)).collect();
    let mut skips = Vec::new();
    for origin in &origins {
        let checked = match origin.claims(cx).has(Capability::Owners) && !cx.can(Capability::Owners)
        {
            // Nothing says whose sessions the new release should show.
            true => Err(unshared("the claim `owners`")),
            false => check(&limited_to(cx, &[origin.claims(cx).clone()]), *origin),
        };
        match checked {
            Err(Stop::NotMeasured(skip)) => skips.push((origin.name(cx), skip)),
            checked => checked?,
        }
    }
    let measured = origins.len() - skips.len();
    // A pass must not hide a release that could have been checked, and was not.
    let obstacle = skips.iter().find(|(_, skip)| skip.reason.is_not_measured());
    if let Some((_, skip)) = obstacle.or(skips.first().filter(|_| measured == 0)) {
        return Err(Stop::NotMeasured(skip.clone()));
    }
    let left_out: String =
        skips.iter().map(|(name, skip)| format!("; not from {name}: {skip}")).collect();
    cx.run.remark(format!("from {}{left_out}", counted(measured, "earlier release")));
    Ok(())
}

pub(super) fn limited_to<'r>(cx: &Context<'r>, others: &[Claims]) -> Context<'r> {
    cx.with_claims(shared(cx.claims(), others))
}

fn shared(own: &Claims, others: &[Claims]) -> Claims {
    let is_unshared = |it: &Capability| {
        !CALLING_CONVENTIONS.contains(it) && others.iter().any(|other| !other.has(*it))
    };
    let mut claims = own.clone().without(own.capabilities().filter(is_unshared));
    for other in others {
        claims.durability = claims.durability.min(other.durability);
        claims.writers = claims.writers.min(other.writers);
    }
    claims
}

impl Origin {
    pub fn name(self, cx: &Context) -> String {
        match self {
            Self::Live(position) => format!("earlier release {}", position + 1),
            Self::Frozen(position) => {
                format!("the release frozen in {}", cx.store.frozen[position].path.display())
            }
        }
    }

    fn claims<'c>(self, cx: &'c Context) -> &'c Claims {
        match self {
            Self::Live(position) => &cx.store.earlier_releases[position].claims,
            Self::Frozen(position) => &cx.store.frozen[position].claims,
        }
    }

    /// The release itself, limited to what it shares with the new one.
    pub fn release<'r>(self, cx: &Context<'r>) -> Verdict<Context<'r>> {
        match self {
            Self::Live(position) => {
                Ok(limited_to(&cx.releases()[position], std::slice::from_ref(&cx.store.claims)))
            }
            Self::Frozen(_) => Err(Stop::NotMeasured(
                SkipReason::NeedsInput
                    .because("needs the earlier release itself, not its frozen data"),
            )),
        }
    }

    pub fn in_a_folder(self, cx: &Context) -> Verdict {
        match self.claims(cx).has(Capability::Server) {
            true => Err(Stop::NotMeasured(
                SkipReason::OutOfReach.because("the earlier release keeps its data on a server"),
            )),
            false => Ok(()),
        }
    }

    /// A new place that holds this history, as the earlier release left it.
    pub fn data(self, cx: &Context, history: History) -> Verdict<Start> {
        let mut start = match self {
            Self::Live(_) => {
                let old = self.release(cx)?;
                // The place is removed by the release that has data on a server, if one has.
                let owner = if cx.can(Capability::Server) { cx } else { &old };
                let written = history.write(&old, owner.fast_scratch(Depth::Deep)?);
                written.map_err(|stop| fails_by_itself(&self.name(cx), stop))?.0
            }
            Self::Frozen(position) => thaw(cx, position, history)?,
        };
        start.known.model.adopt(cx.claims());
        start.history.fault(FaultKind::Upgrade, format!("upgraded from {}", self.name(cx)));
        Ok(start)
    }

    /// The new release, connected to that place.
    pub fn upgraded<'c>(self, cx: &'c Context, history: History) -> Verdict<Executor<'c>> {
        connected(cx, self.data(cx, history)?)
    }
}

pub(super) fn connected<'c>(cx: &'c Context, mut start: Start) -> Verdict<Executor<'c>> {
    start.known.model.adopt(cx.claims());
    let mut executor = Executor::from(start.driver(cx, cx.transport()?));
    executor.run("connect").map(|()| executor)
}

/// A fault of an earlier release is not one of the upgrade.
pub(super) fn fails_by_itself(release: &str, stop: Stop) -> Stop {
    let Stop::Fail(failure) = stop else { return stop };
    let step = failure.last_step().map(|it| format!("`{}`: {}", it.text, it.outcome));
    let words = format!("{} {}", step.unwrap_or_default(), failure.evidence.explanation);
    Stop::unexercised(format!("{release} fails by itself, at {}", shortened(words.trim(), 300)))
}

fn thaw(cx: &Context, position: usize, history: History) -> Verdict<Start> {
    let frozen = &cx.store.frozen[position];
    let stored = frozen.histories.get(history.name()).ok_or_else(|| {
        Stop::unexercised(format!(
            "{} lacks the history `{}`",
            frozen.path.display(),
            history.name()
        ))
    })?;
    let known = replayed(&frozen.claims, cx.claims(), &stored.calls).map_err(|cause| {
        Stop::Trouble(format!(
            "the history `{}` in {} {cause}",
            history.name(),
            frozen.path.display()
        ))
    })?;
    let start =
        Start { scratch: cx.fast_scratch(Depth::Deep)?, known, history: Default::default() };
    stored.folder.write(&start.scratch.place.dir)?;
    start.history.note(format!(
        "{} frozen as `{}`",
        counted(stored.calls.len(), "call"),
        history.name()
    ));
    Ok(start)
}

/// What is known after these calls. Afterwards, only what `reader` can read is asked for.
pub(super) fn replayed(
    writer: &Claims,
    reader: &Claims,
    calls: &[Answered],
) -> Result<Knowledge, String> {
    let mut known = Knowledge::new(writer);
    // A history holds a read only to tell the new ids of a fork.
    if calls.iter().any(|it| matches!(it.call, Call::Entries { .. })) {
        known.model.let_forks_rename();
    }
    for (Answered { owner, call, reply }, number) in calls.iter().zip(1..) {
        known.model.act_as(owner);
        let observed = known.model.observe(call, &Ok(reply.clone()), Tolerance::Strict);
        observed
            .map_err(|_| format!("is not one that a store could give, from call {number} on"))?;
        known.touched.note(call);
    }
    known.model.act_as(Place::DEFAULT_OWNER);
    known.model.reconnected();
    known.touched.keep_only(reader);
    Ok(known)
}

pub(super) fn unshared(claim: &str) -> Stop {
    Stop::NotMeasured(SkipReason::Unclaimed.because(format!("needs {claim} in both releases")))
}
