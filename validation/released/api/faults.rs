//! The recorder and the disk model.

use std::error::Error;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus};
use std::time::Duration;

use sessionproof_faults::{
    Call, CallKind, CrashState, Crashes, DiskModel, Event, Fate, Fault, Hold, Injection,
    NotMeasured, Recorder, Recording, SpawnError, States, Traced, Unsynced,
};

use crate::{Plain, Shared, Value};

type Matches = Box<dyn FnMut(&Call) -> bool + Send>;

implement!(NotMeasured => Value + Eq + Error);
implement!(SpawnError => Shared + Error + From<NotMeasured> + From<io::Error>);
implement!(Event, Call, CrashState => Value + Display);
implement!(CallKind, Fault, DiskModel => Plain + Hash);
implement!(Fault, DiskModel, Fate => Display);
implement!(DiskModel => Default);
implement!(Fate, Unsynced => Plain);
implement!(Crashes => Value + Copy);
implement!(Recorder, Recording => Value);
implement!(Traced, Hold, States => Shared + Debug);
implement!(Injection => Send + Debug);
implement!(States => Iterator<Item = CrashState>);

fields!(Traced { recorder: Recorder, stdin: ChildStdin, stdout: ChildStdout, stderr: ChildStderr });
fields!(Unsynced { event: usize, fate: Fate });

items! {
    sessionproof_faults::available => fn() -> Result<(), NotMeasured>;
    NotMeasured::NotLinux, NotMeasured::NoActivity => NotMeasured;
    NotMeasured::TooLarge, NotMeasured::NotRecording => NotMeasured;
    NotMeasured::CannotTrace, NotMeasured::Unmodelled => fn(String) -> NotMeasured;
    NotMeasured::Mismatch, NotMeasured::Unreadable => fn(String) -> NotMeasured;
    NotMeasured::SharedMapping => fn(PathBuf) -> NotMeasured;
    SpawnError::NotMeasured => fn(NotMeasured) -> SpawnError;
    SpawnError::Io => fn(io::Error) -> SpawnError;
    Event::Mark => fn(u64) -> Event;
    Event::Call => fn(Call) -> Event;
    CallKind::Write, CallKind::Sync, CallKind::Create, CallKind::Rename => CallKind;
    CallKind::Truncate, CallKind::Unlink, CallKind::Mkdir, CallKind::Link => CallKind;
    Call::kind => fn(&Call) -> CallKind;
    Call::path => fn(&Call) -> &Path;
    Call::target => fn(&Call) -> Option<&Path>;
    Call::is_folder_sync => fn(&Call) -> bool;
    Call::bytes => fn(&Call) -> &[u8];
    Call::number => fn(&Call) -> Option<usize>;
    Call::injected => fn(&Call) -> Option<Fault>;
    Call::error => fn(&Call) -> Option<io::Error>;
    Call::can_suffer => fn(&Call, Fault) -> bool;
    Fault::NoSpace, Fault::Io, Fault::Short, Fault::ShortThenNoSpace => Fault;
    Injection::at => fn(usize, Fault) -> Injection;
    Injection::matching => fn(Matches, Fault) -> Injection;
    Injection::times => fn(Injection, usize) -> Injection;
    Injection::until_cleared => fn(Injection) -> Injection;
    Recorder::spawn => fn(Command) -> Result<Traced, SpawnError>;
    Recorder::pid => fn(&Recorder) -> u32;
    Recorder::begin => fn(&Recorder, &'static str) -> Result<(), NotMeasured>;
    Recorder::mark => fn(&Recorder, u64);
    Recorder::snapshot, Recorder::finish => fn(&Recorder) -> Result<Recording, NotMeasured>;
    Recorder::inject => fn(&Recorder, Injection);
    Recorder::clear_injections, Recorder::kill => fn(&Recorder);
    Recorder::hold => fn(&Recorder, Matches) -> Hold;
    Recorder::wait => fn(&Recorder, Duration) -> Option<ExitStatus>;
    Hold::wait => fn(&Hold, Duration) -> Option<Call>;
    Hold::release => fn(Hold);
    Hold::fail => fn(Hold, Fault);
    Recording::events => fn(&Recording) -> &[Event];
    |it| it.calls().next() => fn(&Recording) -> Option<&Call>;
    Recording::end => fn(&Recording) -> usize;
    Recording::states => fn(&Recording, Crashes) -> States;
    Recording::after_process_crash => fn(&Recording, usize) -> CrashState;
    Recording::after_power_loss => fn(&Recording, usize, DiskModel) -> CrashState;
    Recording::following => fn(&Recording, &Recording, usize) -> Result<Recording, NotMeasured>;
    DiskModel::Posix, DiskModel::Ext4 => DiskModel;
    Fate::Kept, Fate::Lost, Fate::Zeroed => Fate;
    |it| if let Fate::Torn { kept, .. } = it { kept } else { 0 } => fn(Fate) -> usize;
    CrashState::point => fn(&CrashState) -> usize;
    |it| it.marks().next_back() => fn(&CrashState) -> Option<u64>;
    CrashState::power_loss => fn(&CrashState) -> Option<DiskModel>;
    CrashState::content_hash => fn(&CrashState) -> u128;
    CrashState::unsynced => fn(&CrashState) -> &[Unsynced];
    |it| it.paths().next() => fn(&CrashState) -> Option<&Path>;
    CrashState::read => fn(&CrashState, &'static str) -> Option<Vec<u8>>;
    CrashState::build => fn(&CrashState, &'static str) -> io::Result<()>;
    Crashes::process => fn() -> Crashes;
    Crashes::power => fn(DiskModel) -> Crashes;
    Crashes::seed => fn(Crashes, u64) -> Crashes;
    Crashes::samples, Crashes::starting_at => fn(Crashes, usize) -> Crashes;
}
