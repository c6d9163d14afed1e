//! Background work, driven by a session's alarm.

use serde::{Deserialize, Serialize};
use sessionproof::host::{Setup, ToolCall};
use sessionproof::{Data, Error, ErrorKind, Result, Write};

use crate::layer::Stack;
use crate::record;
use crate::storage::Storage;

const NAMESPACE: &str = "jobs";
const FIRST_RETRY_MS: u64 = 1000;
/// The wait doubles up to about 17 minutes.
const MOST_DOUBLINGS: u32 = 10;

#[derive(Serialize, Deserialize)]
struct Job {
    call: ToolCall,
    due: u64,
    failures: u32,
}

pub(crate) fn schedule(setup: &Setup, stack: &Stack, session: &str, call: &ToolCall) -> Result<()> {
    let job = Job { call: call.clone(), due: setup.clock.now(), failures: 0 };
    replace(&mut stack.storage(), session, &call.id, Some(job))
}

/// Tries each job that is due. The alarm stays set meanwhile, so a crash brings another pass.
pub(crate) fn pass(setup: &Setup, stack: &Stack, session: &str) -> Result<()> {
    let (now, jobs) = (setup.clock.now(), jobs(&mut stack.storage(), session)?);
    for Job { call, failures, .. } in jobs.into_iter().filter(|job| job.due <= now) {
        let retry = setup.tools.run(session, &call).err().map(|_| Job {
            call: call.clone(),
            due: setup.clock.now().saturating_add(FIRST_RETRY_MS << failures.min(MOST_DOUBLINGS)),
            failures: failures.saturating_add(1),
        });
        replace(&mut stack.storage(), session, &call.id, retry)?;
    }
    Ok(())
}

fn jobs(storage: &mut Storage, session: &str) -> Result<Vec<Job>> {
    let job = |data: Data| match data {
        Data::Json(payload) => record::decode(&payload),
        _ => Err(Error::new(ErrorKind::Corrupt, "a job is not JSON")),
    };
    storage.values(session, NAMESPACE)?.into_iter().map(|value| job(value.data)).collect()
}

/// Stores or removes a job, in one commit with the alarm for the jobs that are then left.
fn replace(storage: &mut Storage, session: &str, id: &str, job: Option<Job>) -> Result<()> {
    let others = jobs(storage, session)?;
    let at = others.iter().filter(|it| it.call.id != id).chain(&job).map(|it| it.due).min();
    let (namespace, key) = (NAMESPACE.to_owned(), id.to_owned());
    let change = match &job {
        Some(job) => Write::SetValue { namespace, key, data: Data::Json(record::encode(job)?) },
        None => Write::DeleteValue { namespace, key },
    };
    storage.commit(session, &[change, Write::Alarm { at }])?;
    storage.flush()
}
