//! The one way from a plan to a verdict: execute it, judge its crash states, and if it fails, find
//! its causes and shrink it. `docs/architecture.md` follows a failure through these modules.

mod breakpoint;
mod calls;
mod cases;
mod causes;
mod conclude;
mod execute;
mod executor;
mod explain;
mod investigate;
mod judge;
mod line;
mod payloads;
mod plainer;
mod plan;
mod recorded;
mod reduce;
mod retell;
mod route;
mod sample;
mod shrink;
mod start;
mod storage;
mod trials;
mod unusual;
mod workers;

pub(crate) use breakpoint::Point;
pub(crate) use causes::retries::explained as with_turns;
pub(crate) use conclude::conclude;
pub(crate) use execute::execute;
pub(crate) use executor::{Executor, Met, rehearse};
pub(crate) use investigate::{check, check_each, investigate, recording_of, shrunk};
pub(crate) use judge::{carry_on, judge, passes_in_place};
pub(crate) use line::Line;
pub(crate) use plan::{
    Act, Demand, FailingCall, Fault, Origin, Outage, Plan, Race, Reach, Sampling, Schedule, Site,
    Step,
};
pub(crate) use recorded::Recorded;
pub(crate) use sample::{sample, spread};
pub(crate) use start::{Crashed, Start};
pub(crate) use workers::Working;
#[cfg(feature = "agent")]
pub(crate) use {
    calls::label,
    causes::syncs::{describe as missing_sync, is_missed},
    conclude::leave_the_crash_state,
    explain::unsynced,
    sample::is_cut,
};
