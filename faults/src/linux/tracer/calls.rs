//! Lets calls on the folder run one at a time, so that the recorded order is the real one.

use std::{path::Path, sync::Arc};

use libc::pid_t;

use super::{State, gate::read_under, slow::Slowed};
use crate::{
    Call, Fault, NotMeasured,
    event::Detail,
    platform::{
        decode::{Decoded, decode},
        effect::{Effect, Shortened},
        filter::refusal,
        ptrace::{self, Resume, Syscall},
        tracee::Tracee,
    },
};

/// The kernel's own results for a call that it will start again after a signal.
const RESTARTS: std::ops::RangeInclusive<i64> = -516..=-512;

/// A thread stopped at the start of a call on the folder.
pub struct Waiting {
    pub tid: pid_t,
    syscall: Syscall,
    pub held: Option<(u64, Call)>,
    pub fault: Option<Fault>,
    /// Set once a slow disk has made it wait.
    pub slowed: Option<Slowed>,
    origin: Origin,
}

/// What becomes known of a call while it waits.
#[derive(Default)]
struct Origin {
    location: Option<Arc<str>>,
    outrun_by_a_reply: bool,
}

pub struct Running {
    pub exclusive: bool,
    /// `None` if there is nothing to record.
    pub call: Option<(Box<Call>, Effect)>,
    shortened: Option<Shortened>,
}

fn errno(fault: Fault) -> i32 {
    match fault {
        Fault::Io => libc::EIO,
        Fault::TooManyFiles => libc::EMFILE,
        Fault::NoSpace | Fault::Short | Fault::ShortThenNoSpace => libc::ENOSPC,
    }
}

impl State {
    pub(super) fn on_entry(&mut self, tid: pid_t) {
        match ptrace::syscall(tid) {
            Ok(syscall) if let Some((name, errno)) = refusal(syscall.number) => {
                self.refused = Some(name);
                // This fails only if the thread was killed meanwhile.
                let _ = ptrace::fail_call(tid, errno);
                ptrace::resume(tid, Resume::Freely);
            }
            Ok(syscall) if self.take_note(tid, syscall) => ptrace::resume(tid, Resume::Freely),
            Ok(syscall) if self.fails_a_read(tid, syscall) => ptrace::resume(tid, Resume::Freely),
            Ok(syscall) => {
                let gate = self.gate.as_mut();
                let held = gate.and_then(|it| Some((it.hold, it.stops(Tracee(tid), syscall)?)));
                let waiting = Waiting {
                    tid,
                    syscall,
                    held,
                    fault: None,
                    slowed: None,
                    origin: Default::default(),
                };
                let waiting =
                    if waiting.held.is_some() { Some(waiting) } else { self.try_start(waiting) };
                self.waiting.extend(waiting);
            }
            Err(error) => {
                if error.raw_os_error() == Some(libc::EIO) {
                    self.broken =
                        Some(NotMeasured::CannotTrace("tracing needs Linux 5.3 or later".into()));
                }
                ptrace::resume(tid, Resume::Freely);
            }
        }
    }

    /// Records a read, if the recording takes those, and says whether it was made to fail.
    fn fails_a_read(&mut self, tid: pid_t, syscall: Syscall) -> bool {
        let Some(session) = self.session.as_mut().filter(|it| it.records_reads) else {
            return false;
        };
        let Some(mut call) = read_under(&session.folder.root, Tracee(tid), syscall) else {
            return false;
        };
        session.admit(&mut call, None);
        call.location = self.notes.location(tid, call.kind);
        call.errno = call.injected.map(errno).filter(|it| ptrace::fail_call(tid, *it).is_ok());
        let has_failed = call.errno.is_some();
        session.record(call);
        has_failed
    }

    pub(super) fn admit_waiting(&mut self) {
        self.end_a_wait();
        for waiting in std::mem::take(&mut self.waiting) {
            let is_kept = waiting.held.is_some() || waiting.is_slowed();
            let stays = self.killing || is_kept || self.paused || self.busy();
            let waiting = if stays { Some(waiting) } else { self.try_start(waiting) };
            self.waiting.extend(waiting);
        }
    }

    /// Gives the thread back if it has to wait. It is decoded anew when its turn comes, since the
    /// calls before it move offsets and names.
    fn try_start(&mut self, mut waiting: Waiting) -> Option<Waiting> {
        let (tid, must_wait) = (waiting.tid, self.paused || self.busy());
        let has_company = self.tracees.len() > 1;
        let Some(session) = &mut self.session else {
            ptrace::resume(tid, Resume::Freely);
            return None;
        };
        let mut running = Running { exclusive: true, call: None, shortened: None };
        match decode(&mut session.folder, self.stdout, Tracee(tid), waiting.syscall) {
            Decoded::Outside => {
                ptrace::resume(tid, Resume::Freely);
                return None;
            }
            Decoded::Unmeasurable(problem) => {
                session.spoil(problem);
                ptrace::resume(tid, Resume::Freely);
                return None;
            }
            Decoded::Reply if !(must_wait && session.folder.mappings.any()) => {
                session.look_at_mappings();
                session.note_reply();
                self.waiting.iter_mut().for_each(|it| it.origin.outrun_by_a_reply = true);
                ptrace::resume(tid, Resume::Freely);
                return None;
            }
            Decoded::Reply => return Some(waiting),
            _ if must_wait => return Some(waiting),
            Decoded::Map { node, path, source } => {
                if let Err(problem) = session.folder.mapped(node, &path, &source) {
                    session.spoil(problem);
                }
            }
            Decoded::Idle => {}
            Decoded::Inside(mut call, effect) => {
                let Origin { location, outrun_by_a_reply } = &mut waiting.origin;
                *location = location.take().or_else(|| self.notes.location(tid, call.kind));
                (call.location, call.outrun_by_a_reply) = (location.clone(), *outrun_by_a_reply);
                if let Some(hold) = waiting.fault.is_none().then(|| session.holder(&call)).flatten()
                {
                    waiting.held = Some((hold, *call));
                    return Some(waiting);
                }
                if session.slow && has_company && waiting.slowed.is_none() {
                    waiting.slowed = Some(Slowed::start(call.kind));
                    return Some(waiting);
                }
                session.look_at_mappings();
                session.admit(&mut call, waiting.fault);
                match (call.injected, &effect, &call.detail) {
                    (
                        Some(Fault::Short),
                        Effect::Write { length, .. },
                        Detail::Data { len, .. },
                    ) => {
                        running.shortened =
                            length.shorten(Tracee(tid), waiting.syscall, len / 2).ok();
                    }
                    (Some(fault), ..) => {
                        let errno = errno(fault);
                        if ptrace::fail_call(tid, errno).is_ok() {
                            (call.errno, call.change) = (Some(errno), effect.failure());
                            self.notes.ask_about(tid, &call);
                            session.record(*call);
                        }
                        ptrace::resume(tid, Resume::Freely);
                        return None;
                    }
                    (None, ..) => {}
                }
                running.exclusive = !matches!(effect, Effect::Write { may_block: true, .. });
                running.call = Some((call, effect));
            }
        }
        self.running.insert(tid, running);
        ptrace::resume(tid, Resume::UntilCallEnds);
        None
    }

    /// The thread died in its call, as when another thread exits. The call may have had its effect.
    pub(super) fn abandon(&mut self, running: Running) {
        if let (Some(session), Some((call, _))) = (&mut self.session, running.call) {
            let paths = [call.path()].into_iter().chain(call.target());
            session.cut_short = paths.map(Path::to_owned).collect();
        }
    }

    pub(super) fn on_exit(&mut self, tid: pid_t) {
        let Some(running) = self.running.remove(&tid) else {
            return;
        };
        let Ok(result) = ptrace::result(tid) else {
            return self.abandon(running);
        };
        if let Some(shortened) = running.shortened {
            // This fails only if the thread was killed meanwhile.
            let _ = shortened.undo(Tracee(tid));
        }
        let (Some(session), Some((mut call, effect))) = (&mut self.session, running.call) else {
            return;
        };
        match u64::try_from(result) {
            Ok(result) => {
                match effect.complete(&mut session.folder, Tracee(tid), &mut call, result) {
                    Ok(change) => call.change = change,
                    Err(problem) => session.spoil(problem),
                }
            }
            Err(_) if RESTARTS.contains(&result) => return,
            Err(_)
                if -result == libc::EXDEV.into()
                    && call.target().is_some_and(Path::is_relative) =>
            {
                session.spoil(NotMeasured::OtherDevice(call.path.clone()));
            }
            Err(_) => (call.errno, call.change) = (Some(-result as i32), effect.failure()),
        }
        self.notes.ask_about(tid, &call);
        session.record(*call);
    }
}
