//! The inverse of [`Call::apply`]: a whole connection from one function.

use std::path::PathBuf;

use super::{Call, Reply};
use crate::{
    Branch, Element, Entry, Error, ForkPoint, Meta, Projection, Receipt, Result, Scan, SessionRepo,
    Totals, UsageRow, Value, Window, Write,
};

/// A connection that takes every operation through one method.
pub trait Layer: Send {
    /// Answers a call with the [`Reply`] variant that belongs to it.
    fn call(&mut self, call: Call) -> Result<Reply>;

    /// See [`SessionRepo::pipeline`].
    fn pipeline(&mut self, calls: &[Call]) -> Vec<Result<Reply>> {
        calls.iter().map(|call| self.call(call.clone())).collect()
    }
}

/// Makes a [`Layer`] a [`SessionRepo`].
#[derive(Debug)]
pub struct Layered<L>(pub L);

/// Makes a call, and takes its reply apart.
macro_rules! ask {
    ($self:ident, $call:ident { $($field:ident $(: $value:expr)?),* }, $reply:pat => $result:expr) => {
        match $self.0.call(Call::$call { $($field: ask!(@field $field $($value)?)),* })? {
            $reply => Ok($result),
            _ => Err(Error::io(concat!("the wrong kind of reply to ", stringify!($call)))),
        }
    };
    (@field $field:ident) => { $field.to_owned() };
    (@field $field:ident $value:expr) => { $value };
}

impl<L: Layer> SessionRepo for Layered<L> {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        ask!(self, Commit { session, writes, expected_seq: None }, Reply::Committed(it) => it)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        ask!(self, Entries { session }, Reply::Entries(it) => it)
    }

    fn disconnect(&mut self) -> Result<()> {
        ask!(self, Disconnect {}, Reply::Done => ())
    }

    fn create(&mut self, session: &str) -> Result<Meta> {
        ask!(self, Create { session }, Reply::Meta(it) => it)
    }

    fn open(&mut self, session: &str) -> Result<Meta> {
        ask!(self, Open { session }, Reply::Meta(it) => it)
    }

    fn list(&mut self) -> Result<Vec<Meta>> {
        ask!(self, List {}, Reply::Sessions(it) => it)
    }

    fn delete(&mut self, session: &str) -> Result<()> {
        ask!(self, Delete { session }, Reply::Done => ())
    }

    fn fork(&mut self, source: &str, session: &str) -> Result<Meta> {
        ask!(self, Fork { source, session, point: None }, Reply::Meta(it) => it)
    }

    fn fork_at(&mut self, source: &str, session: &str, point: &ForkPoint) -> Result<Meta> {
        ask!(self, Fork { source, session, point: Some(point.clone()) }, Reply::Meta(it) => it)
    }

    fn export(&mut self, session: &str) -> Result<Vec<Entry>> {
        ask!(self, Export { session }, Reply::Entries(it) => it)
    }

    fn import(&mut self, session: &str, entries: &[Entry]) -> Result<()> {
        ask!(self, Import { session, entries }, Reply::Done => ())
    }

    fn locate(&mut self, session: &str) -> Result<PathBuf> {
        ask!(self, Locate { session }, Reply::Path(it) => it)
    }

    fn commit_if(&mut self, session: &str, expected_seq: u64, writes: &[Write]) -> Result<Receipt> {
        ask!(
            self,
            Commit { session, writes, expected_seq: Some(expected_seq) },
            Reply::Committed(Some(it)) => it
        )
    }

    fn value(&mut self, session: &str, namespace: &str, key: &str) -> Result<Option<Value>> {
        ask!(self, Value { session, namespace, key }, Reply::Value(it) => it)
    }

    fn values(&mut self, session: &str, namespace: &str, prefix: &str) -> Result<Vec<Value>> {
        ask!(self, Values { session, namespace, prefix }, Reply::Values(it) => it)
    }

    fn elements(
        &mut self,
        session: &str,
        namespace: &str,
        key: &str,
        window: &Window,
    ) -> Result<Vec<Element>> {
        ask!(self, Elements { session, namespace, key, window }, Reply::Elements(it) => it)
    }

    fn usage(&mut self, session: &str, window: &Window) -> Result<Vec<UsageRow>> {
        ask!(self, Usage { session, window }, Reply::Usage(it) => it)
    }

    fn totals(&mut self, session: &str) -> Result<Totals> {
        ask!(self, Totals { session }, Reply::Totals(it) => it)
    }

    fn projection(&mut self, session: &str, name: &str) -> Result<Option<Projection>> {
        ask!(self, Projection { session, name }, Reply::Projection(it) => it)
    }

    fn alarm(&mut self, session: &str) -> Result<Option<u64>> {
        ask!(self, Alarm { session }, Reply::Alarm(it) => it)
    }

    fn entry(&mut self, session: &str, id: &str) -> Result<Option<Entry>> {
        ask!(self, Entry { session, id }, Reply::Entry(it) => it)
    }

    fn scan(&mut self, session: &str, scan: &Scan) -> Result<Vec<Entry>> {
        ask!(self, Scan { session, scan }, Reply::Entries(it) => it)
    }

    fn branch(&mut self, session: &str, branch: &Branch) -> Result<Vec<Entry>> {
        ask!(self, Branch { session, branch }, Reply::Entries(it) => it)
    }

    fn flush(&mut self) -> Result<()> {
        ask!(self, Flush {}, Reply::Done => ())
    }

    fn pipeline(&mut self, calls: &[Call]) -> Vec<Result<Reply>> {
        self.0.pipeline(calls)
    }
}
