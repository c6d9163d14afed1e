//! What a traced program says about the source lines that its calls come from.

use std::{collections::HashMap, sync::Arc};

use libc::pid_t;

use super::State;
use crate::{
    Call, CallKind, Event, NOTE_DESCRIPTOR,
    platform::{
        ptrace::{self, Syscall},
        tracee::Tracee,
    },
};

const MOST_BYTES: u64 = 512;

#[derive(Default)]
pub struct Notes {
    threads: HashMap<pid_t, Arc<str>>,
    kinds: HashMap<CallKind, Arc<str>>,
    /// The program wants a signal after each call.
    asks: bool,
    /// The number of each thread's latest call.
    latest: HashMap<pid_t, Option<usize>>,
}

impl Notes {
    pub fn location(&self, tid: pid_t, kind: CallKind) -> Option<Arc<str>> {
        self.threads.get(&tid).or_else(|| self.kinds.get(&kind)).cloned()
    }

    /// The thread is stopped at the end of this call.
    pub fn ask_about(&mut self, tid: pid_t, call: &Call) {
        if self.asks {
            self.latest.insert(tid, call.number);
            ptrace::signal_thread(tid, libc::SIGURG);
        }
    }

    /// A later request's calls must not be put down to an earlier one's lines.
    pub fn forget_kinds(&mut self) {
        self.kinds.clear();
    }
}

impl State {
    /// Reads the call as a note, if it is one.
    pub(super) fn take_note(&mut self, tid: pid_t, syscall: Syscall) -> bool {
        let [descriptor, address, length, ..] = syscall.args;
        if syscall.number != libc::SYS_write || descriptor as i32 != NOTE_DESCRIPTOR {
            return false;
        }
        let bytes = Tracee(tid).bytes(address, length.min(MOST_BYTES)).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let (subject, location) = text.split_once(' ').unwrap_or((&text, ""));
        let location = (!location.is_empty()).then(|| Arc::from(location));
        let notes = &mut self.notes;
        match (subject, location) {
            ("ask", _) => notes.asks = true,
            ("thread", Some(location)) => drop(notes.threads.insert(tid, location)),
            ("thread", None) => drop(notes.threads.remove(&tid)),
            ("last", location) => {
                let number = notes.latest.remove(&tid).flatten();
                let events = self.session.iter_mut().flat_map(|it| &mut it.folder.history.events);
                let call = events.rev().find_map(|event| match event {
                    Event::Call(call) if number.is_some() && call.number == number => Some(call),
                    _ => None,
                });
                call.into_iter().for_each(|call| call.location.clone_from(&location));
            }
            (kinds, location) => {
                for kind in kinds.split(',').filter_map(kind_named) {
                    notes.kinds.remove(&kind);
                    notes.kinds.extend(location.clone().map(|it| (kind, it)));
                }
            }
        }
        true
    }
}

fn kind_named(name: &str) -> Option<CallKind> {
    Some(match name {
        "write" => CallKind::Write,
        "sync" => CallKind::Sync,
        "create" => CallKind::Create,
        "rename" => CallKind::Rename,
        "truncate" => CallKind::Truncate,
        "unlink" => CallKind::Unlink,
        "mkdir" => CallKind::Mkdir,
        "link" => CallKind::Link,
        "attributes" => CallKind::Attributes,
        _ => return None,
    })
}
