//! Crashes, power loss and failing I/O for an unmodified process, without root or FUSE.
//!
//! A [`Recorder`] traces a process and logs what it does to one folder. A pure disk model turns
//! that [`Recording`] into every [`CrashState`] worth trying, and you judge each one. The recorder
//! can also make calls fail ([`Injection`]) or wait ([`Hold`]). A [`Relay`] does the same to the
//! turns of a TCP connection.
//!
//! # Example
//!
//! This store says `ok` without syncing. A process crash cannot hurt it, but a power loss can.
//!
//! ```
//! use std::io::{BufRead, BufReader, Write};
//! use std::process::Command;
//! use sessionproof_faults::{Crashes, DiskModel, Fault, Injection, Recorder, Traced};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! if let Err(reason) = sessionproof_faults::available() {
//!     println!("skipped, {reason}");
//!     return Ok(());
//! }
//! let folder = tempfile::tempdir()?;
//! let mut store = Command::new("sh");
//! store.current_dir(&folder).arg("-c");
//! store.arg("while read line; do echo $line >> log && echo ok || echo failed; done");
//! let Traced { recorder, mut stdin, stdout, stderr: _stderr, .. } = Recorder::spawn(store)?;
//! let mut replies = BufReader::new(stdout).lines();
//!
//! // Mark before sending a request, and after reading its reply.
//! const SENT: u64 = 0;
//! const ACKNOWLEDGED: u64 = 1;
//! recorder.begin(&folder)?;
//! recorder.mark(SENT);
//! writeln!(stdin, "hello")?;
//! assert_eq!(replies.next().unwrap()?, "ok");
//! recorder.mark(ACKNOWLEDGED);
//! let recording = recorder.finish()?;
//! assert_eq!(recording.events()[2].to_string(), "write log 6 bytes at 0");
//!
//! // A real check would `state.build(scratch)` and open the store there.
//! let first_loss = |crashes| {
//!     recording.states(crashes).find(|state| {
//!         state.marks().any(|mark| mark == ACKNOWLEDGED)
//!             && state.read("log").as_deref() != Some(b"hello\n")
//!     })
//! };
//! assert!(first_loss(Crashes::process()).is_none());
//! assert_eq!(
//!     first_loss(Crashes::power(DiskModel::Posix).seed(7)).unwrap().to_string(),
//!     "power failed (posix disk) after 4 of 4 events\n  \
//!        create log: lost\n  \
//!        write log 6 bytes at 0: lost",
//! );
//!
//! // The same process serves the next recording: fail each call in turn, from the same start.
//! for call in recording.calls().filter(|call| call.can_suffer(Fault::NoSpace)) {
//!     recording.after_process_crash(0).build(&folder)?;
//!     recorder.begin(&folder)?;
//!     recorder.inject(Injection::at(call.number().unwrap(), Fault::NoSpace));
//!     writeln!(stdin, "hello")?;
//!     assert_eq!(replies.next().unwrap()?, "failed");
//!     assert!(recorder.finish()?.calls().any(|call| call.injected().is_some()));
//! }
//! # Ok(())
//! # }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | crash during recovery | [`CrashState::build`], then [`Recorder::begin`] on that folder; [`NotMeasured::NoActivity`] then means that nothing was repaired |
//! | lose power after a process crash | the same, then [`Recording::following`] |
//! | ask what is durable right now | [`Recorder::snapshot`], then [`Recording::after_power_loss`] at [`Recording::end`] |
//! | catch a reply that does not wait for its sync | [`Recorder::slow_disk`] and [`Recorder::mark_reply`] |
//! | distrust the retry of a failed sync | [`Recording::with_failed_syncs_dropping_pages`] |
//! | find the sync that is missing | [`Recording::sync_gaps`], then judge the states of [`Recording::with_syncs`] |
//! | fail opens and reads | [`Recorder::spawn_seeing_reads`], then [`Recorder::record_reads`] |
//! | stop a write while other threads run | [`Recorder::hold`], then [`Hold::wait`] |
//! | fail calls by kind, path or bytes | [`Injection::matching`] |
//! | try more states | [`Crashes::samples`]; large writes and long unsynced stretches give the most |
//! | judge what follows an injected fault | [`Call::injected`] to find its event, then [`Crashes::starting_at`] |
//! | check on several threads | share one [`States`] behind a mutex; states and recordings are `Send` and `Sync` |
//! | count distinct folders | [`CrashState::content_hash`] |
//!
//! # The disk model
//!
//! A process crash keeps every finished call, and may cut the write under way at any byte. A power
//! loss may also undo what no sync has covered:
//!
//! - **Data.** Each 512-byte sector is as it was at some moment since the file's last sync, and so
//!   is the size. Space that never got its data reads as zeros. Bytes outside a write are safe.
//!   A lost truncate may leave zeros from the cut to the end of its 4 KiB block, and later writes
//!   past that block are lost with it.
//! - **Names.** A create, link, rename or removal is kept or lost whole. Changes to one name keep
//!   their order. [`DiskModel`] says which sync covers them; a rename between folders is covered by
//!   a sync of either.
//! - **Attributes.** A change of mode or of a `user.` extended attribute is kept or lost whole, and
//!   never later than a name that the file gets after it.
//! - **Syncs.** `fsync` and `fdatasync` cover a file's data and size. `msync` and an `O_SYNC` or
//!   `O_DSYNC` write cover their own range. `sync` and `syncfs` cover everything. `sync_file_range`
//!   and a failed sync cover nothing, and a later successful sync covers what they did not.
//! - **Shared mappings** are compared at each call and each reply. What changed in between is one
//!   event, which a process crash never splits.
//! - **Files and folders moved in** from elsewhere bring what was synced there, or was there before
//!   the recording.
//!
//! A program that ignores a failed folder sync, as SQLite does, can therefore lose a whole file on
//! the `posix` disk, and on `ext4` only if it never syncs that file.
//! [`Call::is_folder_sync`] picks out those calls.
//!
//! Owners and times are not modelled, and neither are decayed or misdirected sectors. The
//! recorded folder's own name counts as durable.
//!
//! # The recorder
//!
//! It needs Linux 5.3 or later, `/proc`, and leave to ptrace a child. It is tested on x86-64; the
//! aarch64 code has not been run. Elsewhere the crate compiles, and gives [`NotMeasured::NotLinux`].
//!
//! Threads, child processes and execs are followed. Calls on the folder run one at a time; all
//! others run freely. Calls that plainly change nothing, such as `mkdir` of an existing folder, are
//! not recorded or numbered. `io_uring` and reflinks are refused as unsupported, so that programs
//! fall back to plain calls, and set-user-id programs gain no privileges. A `-shm` file that is
//! mapped into memory is taken for SQLite's, and left out of every state. A recording holds up to
//! 64 MiB of file data, not counting holes. Whatever cannot be recorded faithfully is [`NotMeasured`].
//!
//! The recorder reaps only its own processes. The rest of the program must do likewise: a
//! `waitpid(-1)` on another thread would take the tracer's events.

// Without a recorder, nothing makes the model's input.
#![cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    allow(dead_code, unused_imports)
)]

mod error;
mod event;
mod free_memory;
mod hang_up;
mod inject;
mod model;
#[cfg_attr(
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
    path = "linux/mod.rs"
)]
mod platform;
#[cfg(target_os = "linux")]
mod private_network;
#[cfg(target_os = "linux")]
mod process_tree;
mod recorder;
mod recording;
mod relay;
mod sparse_file;

pub use self::{
    error::{NotMeasured, SpawnError},
    event::{Call, CallKind, Event},
    inject::{Fault, Injection},
    model::{
        Attributes, CrashState, Crashes, DiskModel, Exposure, Fate, States, SyncGap, Unsynced,
    },
    recorder::{Hold, NOTE_DESCRIPTOR, Recorder, Traced, available, tell_source_lines},
    recording::Recording,
    relay::{LinkFault, Relay, Turn},
    sparse_file::SparseFile,
};
#[doc(hidden)]
pub use self::{free_memory::return_free_memory, hang_up::respecting_nohup};
#[cfg(target_os = "linux")]
pub use self::{private_network::PrivateNetwork, process_tree::ProcessTree};
