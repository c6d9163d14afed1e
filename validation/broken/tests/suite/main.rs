//! The suite's two promises: it misses no fault, and accuses no correct store.

mod causes;
mod conventions;
mod correct;
mod extremes;
mod output;
mod payloads;
mod rig;
mod shrinking;
mod subsets;
mod unexercised;
