//! The host's entry points.

use std::collections::BTreeMap;
use std::sync::Mutex;

use sessionproof::host::{Host, LatestContext, Message, Request, Setup, ToolCall};
use sessionproof::{Data, Error, ErrorKind, Result, Write};

use crate::layer::{Boundary, Stack};
use crate::record::{Nested, Record};
use crate::storage::or_missing;
use crate::turn::Turns;
use crate::{context, locked, pump};

const STATE: &str = "state";

pub(crate) struct Instance {
    setup: Setup,
    stack: Stack,
    turns: Turns,
    /// Alarms may be delivered twice at once, and a job must not run beside itself.
    pumping: Mutex<()>,
}

impl Instance {
    pub fn new(setup: Setup, stack: Stack) -> Self {
        Self { setup, stack, turns: Turns::default(), pumping: Mutex::default() }
    }
}

impl Host for Instance {
    fn send(&self, session: &str, text: &str) -> Result<()> {
        self.turns.begin(&self.setup, &self.stack, session)?.send(text)
    }

    fn resume(&self, session: &str) -> Result<()> {
        self.turns.begin(&self.setup, &self.stack, session)?.resume()
    }

    fn cancel(&self, session: &str) -> Result<()> {
        self.turns.cancel(session);
        Ok(())
    }

    fn transcript(&self, session: &str) -> Result<Vec<Message>> {
        Ok(self.stack.storage().log(session)?.messages())
    }

    fn stop(&self) -> Result<()> {
        self.stack.storage().repo.disconnect()
    }

    fn call_nested(&self, session: &str, parent: &str, call: &ToolCall) -> Result<String> {
        // With no outer call under way, there is no checkpoint to rely on.
        if !self.turns.is_running(session, parent) {
            return Err(Error::new(
                ErrorKind::Invalid,
                format!("the call {parent:?} is not running"),
            ));
        }
        let nested = Some(Nested { parent: parent.to_owned(), call: call.clone() });
        self.stack.record(session, Record { nested, ..Record::default() })?;
        self.stack.cross(Boundary::NestedCall)?;
        self.setup.tools.run(session, call)
    }

    fn ask(&self, session: Option<&str>, text: &str) -> Result<String> {
        let mut messages = match session {
            Some(session) => self.stack.storage().log(session)?.model_context(),
            None => Vec::new(),
        };
        // A running or interrupted turn may end in calls that have no result yet.
        if let Some(reply) = messages.iter().rposition(|it| !it.calls().is_empty())
            && messages.len() - reply <= messages[reply].calls().len()
        {
            messages.truncate(reply);
        }
        messages.push(Message::user(text));
        Ok(self.setup.model.complete(&Request::new(session, messages))?.text)
    }

    fn remove_checkpoints(&self) -> Result<()> {
        self.stack.remove_policy();
        Ok(())
    }

    fn context(&self, session: &str) -> Result<Option<LatestContext>> {
        context::read(&mut self.stack.storage(), session)
    }

    fn set_state(&self, session: &str, key: &str, data: &Data) -> Result<()> {
        let write =
            Write::SetValue { namespace: STATE.into(), key: key.into(), data: data.clone() };
        let mut storage = self.stack.storage();
        storage.commit(session, &[write])?;
        storage.flush()
    }

    fn state(&self, session: &str) -> Result<BTreeMap<String, Data>> {
        let values = self.stack.storage().values(session, STATE)?;
        Ok(values.into_iter().map(|value| (value.key, value.data)).collect())
    }

    fn schedule(&self, session: &str, job: &ToolCall) -> Result<()> {
        pump::schedule(&self.setup, &self.stack, session, job)
    }

    fn alarm(&self, session: &str) -> Result<Option<u64>> {
        or_missing(self.stack.storage().repo.alarm(session))
    }

    fn fire_alarm(&self, session: &str) -> Result<()> {
        let _alone = locked(&self.pumping);
        pump::pass(&self.setup, &self.stack, session)
    }

    fn compact(&self, session: &str) -> Result<()> {
        self.turns.begin(&self.setup, &self.stack, session)?.compact()
    }
}
