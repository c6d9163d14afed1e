//! The inverse of [`Call::apply`]: a whole connection from one function.

use super::{Call, Reply};
use crate::Result;

/// A connection that takes every operation through one method.
pub trait Layer: Send {
    /// Answers a call with the [`Reply`] variant that belongs to it.
    fn call(&mut self, call: Call) -> Result<Reply>;

    /// See [`SessionRepo::pipeline`](crate::SessionRepo::pipeline).
    fn pipeline(&mut self, calls: &[Call]) -> Vec<Result<Reply>> {
        calls.iter().map(|call| self.call(call.clone())).collect()
    }
}

/// Makes a [`Layer`] a [`SessionRepo`](crate::SessionRepo).
#[derive(Debug)]
pub struct Layered<L>(pub L);
