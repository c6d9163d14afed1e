//! Correct stores that are built unlike the reference backends. They exist to pass every rule: a
//! rule that fails one of them demands a design, not a behaviour. They are not tuned for real use.

mod database;
mod files;
mod fjall;
mod lmdb;
mod rewritten;
mod segments;
mod shelf;

pub use self::fjall::Fjall;
pub use self::lmdb::Lmdb;
pub use database::Redb;
pub use rewritten::Rewritten;
pub use segments::Segments;
