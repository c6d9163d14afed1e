//! Correct stores that are built unlike the reference backends. They exist to pass every rule: a
//! rule that fails one of them demands a design, not a behaviour. They are not tuned for real use.

mod database;
mod files;
mod rewritten;
mod segments;
mod shelf;

pub use database::Redb;
pub use rewritten::Rewritten;
pub use segments::Segments;
