//! Drawing from a proptest strategy. The engine does the shrinking.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::harness::Context;

/// Values without end, which the user's seed and the rule decide.
pub(in crate::rules) fn values<S: Strategy>(
    cx: &Context,
    strategy: S,
) -> impl Iterator<Item = S::Value> + use<S> {
    let rng_seed = RngSeed::Fixed(cx.run.rng().u64(..));
    let mut runner =
        TestRunner::new(Config { rng_seed, failure_persistence: None, ..Config::default() });
    std::iter::from_fn(move || Some(strategy.new_tree(&mut runner).ok()?.current()))
}
