//! Mistakes with what must outlast an instance: state, alarms and the count of sessions.

use sessionproof::{Data, Error, ErrorKind, Result, Write};

use super::flawed::rewriting;
use super::front::{Front, Fronted};
use super::{Flawed, defect};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    let counting =
        |send| Flawed { passes_cap: false, ..Flawed::front(Front { send, ..Front::PLAIN }) };
    vec![
        defect(
            "calls-not-stored",
            &["host.eviction-transcript"],
            "a reply is stored without its tool calls",
            Flawed::store(|repo, call| {
                rewriting(repo, call, |it| it.iter_mut().for_each(drop_calls))
            }),
        ),
        defect(
            "false-not-stored",
            &["host.eviction-state"],
            "a flag is kept in memory, and stored only if it is true",
            Flawed::front(Front { set_state: store_unless_false, ..Front::PLAIN }),
        ),
        defect(
            "bytes-as-text",
            &["host.eviction-bytes"],
            "a vector is kept in memory, and stored as UTF-8",
            Flawed::front(Front { set_state: store_as_text, ..Front::PLAIN }),
        ),
        defect(
            "no-alarm-after-failure",
            &["host.alarm-after-failure", "host.alarm-after-eviction"],
            "a job that fails is kept, with no alarm to try it again",
            Flawed::store(|repo, call| rewriting(repo, call, |it| clear_alarm_of_retry(it))),
        ),
        defect(
            "alarm-in-memory",
            &["host.alarm-after-eviction"],
            "only the instance that took a job on has a timer for it",
            Flawed::front(Front {
                alarm: |it, session| {
                    Ok(it.inner.alarm(session)?.filter(|_| it.memory().has_scheduled))
                },
                ..Front::PLAIN
            }),
        ),
        defect(
            "alarm-cleared-first",
            &["host.alarm-at-least-once"],
            "a pass clears its alarm before it runs the jobs",
            Flawed::front(Front { fire_alarm: clear_then_fire, ..Front::PLAIN }),
        ),
        defect(
            "rearms-for-ever",
            &["host.alarm-settles"],
            "an alarm is set even when no work is left",
            Flawed::front(Front {
                alarm: |it, session| {
                    Ok(it.inner.alarm(session)?.or(Some(it.setup.clock.now() + 1000)))
                },
                ..Front::PLAIN
            }),
        ),
        defect(
            "no-in-flight-guard",
            &["host.cap-race"],
            "a session counts towards the cap only once its first turn has ended",
            counting(|it, session, text| {
                check_cap(it, session)?;
                it.inner.send(session, text)?;
                it.memory().sessions.insert(session.to_owned());
                Ok(())
            }),
        ),
        defect(
            "count-in-memory",
            &["host.cap-after-eviction"],
            "each instance counts only the sessions that it has seen",
            counting(|it, session, text| {
                check_cap(it, session)?;
                it.memory().sessions.insert(session.to_owned());
                it.inner.send(session, text)
            }),
        ),
    ]
}

fn drop_calls(write: &mut Write) {
    if let Write::Entry(entry) = write {
        entry.payload = entry.payload.as_str().replace("\"calls\":", "\"unread\":").into();
    }
}

fn store_unless_false(it: &Fronted, session: &str, key: &str, data: &Data) -> Result<()> {
    it.memory().state.insert(key.to_owned(), data.clone());
    if *data == Data::Json("false".into()) {
        Ok(())
    } else {
        it.inner.set_state(session, key, data)
    }
}

fn store_as_text(it: &Fronted, session: &str, key: &str, data: &Data) -> Result<()> {
    it.memory().state.insert(key.to_owned(), data.clone());
    let Data::Bytes(bytes) = data else { return it.inner.set_state(session, key, data) };
    it.inner.set_state(session, key, &Data::Bytes(String::from_utf8_lossy(bytes).as_bytes().into()))
}

fn clear_alarm_of_retry(writes: &mut [Write]) {
    if let [Write::SetValue { data: Data::Json(job), .. }, Write::Alarm { at }] = writes
        && !job.as_str().contains("\"failures\":0")
    {
        *at = None;
    }
}

fn clear_then_fire(it: &Fronted, session: &str) -> Result<()> {
    it.setup.store()?.connect(&it.setup.place)?.commit(session, &[Write::Alarm { at: None }])?;
    it.inner.fire_alarm(session)
}

fn check_cap(it: &Fronted, session: &str) -> Result<()> {
    let sessions = &it.memory().sessions;
    if !sessions.contains(session) && it.setup.cap.is_some_and(|cap| sessions.len() >= cap) {
        return Err(Error::new(ErrorKind::Conflict, "the cap is reached"));
    }
    Ok(())
}
