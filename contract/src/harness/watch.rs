//! Calls into code that runs in this process, and may panic or never return.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use super::Stop;
use crate::cleanup::{Adopted, Cleanup};
use crate::history::{History, Request};
use crate::machine::{Lateness, Stopwatch};
use crate::store::Breakdown;
use crate::sync::{Locked, catching};
use crate::{Error, Result};

/// The calls that one rule has under way.
#[derive(Default)]
pub(crate) struct Watch {
    calls: Mutex<(u64, BTreeMap<u64, OpenCall>)>,
    cleanups: Adopted,
}

struct OpenCall {
    since: Stopwatch,
    text: String,
    request: Request,
    history: History,
}

impl Watch {
    pub fn during<T>(
        &self,
        text: &str,
        request: Option<Request>,
        history: &History,
        call: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let open = OpenCall {
            since: Stopwatch::start(),
            text: text.to_owned(),
            request: request.unwrap_or(Request::Other),
            history: history.clone(),
        };
        let id = {
            let (last_id, calls) = &mut *self.calls.locked();
            *last_id += 1;
            calls.insert(*last_id, open);
            *last_id
        };
        let result = catching(call);
        self.calls.locked().1.remove(&id);
        result.unwrap_or_else(|panic| {
            Err(Error::broken(Breakdown::Panicked, format!("it panicked: {panic}")))
        })
    }

    /// Makes sure that this runs even if the rule's thread is abandoned.
    pub fn adopt(&self, cleanup: &Cleanup) {
        self.cleanups.add(cleanup);
    }

    /// The failure, once a call has taken longer than the limit.
    pub fn overdue(&self, limit: Duration) -> Option<Stop> {
        let (id, text, request, history) = {
            let calls = self.calls.locked();
            let (id, oldest) = calls.1.iter().next().filter(|it| it.1.since.elapsed() > limit)?;
            (*id, oldest.text.clone(), oldest.request.clone(), oldest.history.branched())
        };
        let is_open = || self.calls.locked().1.contains_key(&id);
        let lateness = Lateness::find(limit, None, |grace| {
            let stopwatch = Stopwatch::start();
            while is_open() && stopwatch.elapsed() < grace {
                std::thread::sleep(grace / 100);
            }
            !is_open()
        });
        let advice = lateness.advice().map(|it| format!(". {it}")).unwrap_or_default();
        let cause = format!("the call did not return within {limit:?}{advice}");
        Some(history.broke_down(&text, request, &Error::broken(Breakdown::TimedOut, cause)))
    }

    /// A thread cannot be ended, but what it made can be removed.
    pub fn abandon(&self) {
        self.cleanups.run_all();
    }
}
