//! What is particular to the JSONL format. The contract's rules cover the rest.

mod damage;
mod fixture;
mod mutated;
mod names;
mod resaved;
mod rig;
mod sharing;
