//! A store's operations as values, for code that treats them all alike: a cache, a probe, a proxy.
//!
//! ```
//! use sessionproof_core::layer::{Call, Layer, Layered, Reply};
//! use sessionproof_core::{Error, ErrorKind, Result, SessionRepo};
//!
//! struct ReadOnly(Box<dyn SessionRepo>);
//!
//! impl Layer for ReadOnly {
//!     fn call(&mut self, call: Call) -> Result<Reply> {
//!         if call.is_write() {
//!             return Err(Error::new(ErrorKind::Unsupported, "read-only"));
//!         }
//!         call.apply(&mut *self.0)
//!     }
//! }
//!
//! fn read_only(repo: Box<dyn SessionRepo>) -> Box<dyn SessionRepo> {
//!     Box::new(Layered(ReadOnly(repo)))
//! }
//! ```

mod expand;
mod layered;
mod operations;
#[doc(hidden)]
pub mod table;

pub use layered::{Layer, Layered};
pub use operations::{Call, Reply};
