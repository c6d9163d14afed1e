//! Whether a store connects where it is told to.

use std::sync::{Arc, OnceLock};

use sessionproof_faults::Relay;

use crate::harness::{Context, Depth, Stop, Verdict};
use crate::report::SkipReason;

/// Whether the store's writes pass through a relay that it is given, once that is known.
#[derive(Default)]
struct UsesTheRelay(OnceLock<bool>);

/// A new relay to the run's server.
pub(super) fn relay(cx: &Context) -> Verdict<Arc<Relay>> {
    let relay = cx.server()?.relay();
    relay.map(Arc::new).map_err(|cause| Stop::Trouble(format!("cannot start a relay: {cause}")))
}

/// Ends the rule as not measured if the store goes around the relay.
pub(super) fn goes_through_the_relay(cx: &Context) -> Verdict {
    let UsesTheRelay(known) = &*cx.store.state();
    let uses_it = match known.get() {
        Some(uses_it) => *uses_it,
        None => {
            let uses_it = commit_has_a_turn(cx)?;
            *known.get_or_init(|| uses_it)
        }
    };
    let text = "the store goes around the relay; connect to the `host` and `port` or the `url` \
                of each place, and switch off any discovery of other addresses";
    if uses_it { Ok(()) } else { Err(Stop::NotMeasured(SkipReason::OutOfReach.because(text))) }
}

fn commit_has_a_turn(cx: &Context) -> Verdict<bool> {
    // A client that is kept for the whole process must first have seen the server's own address.
    cx.driver()?.steps("create s1\ncommit s1 e1")?;
    let relay = relay(cx)?;
    let mut driver = cx.unconnected_driver(cx.transport()?, cx.fast_scratch(Depth::Shallow)?);
    driver.link.relay = Some(Arc::clone(&relay));
    driver.link.connect()?;
    driver.steps("create s1\ncommit s1 e1")?;
    driver.settle()?;
    relay.begin(None);
    driver.steps("commit s1 e2")?;
    driver.settle()?;
    Ok(!relay.turns().is_empty())
}
