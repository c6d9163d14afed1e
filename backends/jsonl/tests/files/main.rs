//! What is particular to the JSONL format. The contract's rules cover the rest.

mod damage;
#[path = "../../../sql/tests/sample/edited.rs"]
mod edited;
mod fixture;
mod mutated;
mod names;
mod resaved;
mod rig;
mod sharing;
mod version_2;
