//! Checks, after a rule has failed, that the store's data is where the rule took it to be.

use std::env;
use std::sync::{Arc, OnceLock};

use super::blame::mentions;
use super::{Context, Depth, Driver, Folder, Stop, Transport, Verdict};
use crate::layer::Reply;
use crate::report::{Skip, SkipReason};
use crate::{Backend, Place};

/// How the recorder, and a store that passes on `EXDEV`, word a rename between file systems.
const OTHER_DEVICE: &[&str] = &["on another device", "cross-device", "exdev"];

/// Whether the store keeps data outside its folder, once that is known.
#[derive(Default)]
struct KeepsDataOutside(OnceLock<bool>);

/// Why a rule that copies or rebuilds a folder is not measured, if that does not hold the data.
pub(crate) fn data_is_elsewhere() -> Skip {
    SkipReason::OutOfReach
        .because(
            "data is kept outside the place's folder, so a copy of that folder does not hold it; \
         keep all data in the folder, or claim `server`",
        )
        .untraced()
}

impl Context<'_> {
    /// Runs a rule. If the store cannot rename its drafts into a folder in memory, it is told so,
    /// and the rule runs again in the temporary folder, where such drafts usually are.
    pub fn on_the_device_of_its_drafts(&self, check: impl Fn() -> Verdict) -> Verdict {
        let crosses =
            |checked: &Verdict| checked.as_ref().is_err_and(|it| mentions(it, OTHER_DEVICE));
        let mut checked = check();
        if !crosses(&checked) {
            return checked;
        }
        let advice = "the store renames drafts into its folder from outside it, which fails or is \
                      not atomic when the two are on different devices; stage them in the folder";
        self.store.holdings.note(advice.to_owned());
        if self.run.space.leave_memory() {
            checked = check();
        }
        if crosses(&checked) {
            Err(Stop::NotMeasured(SkipReason::OutOfReach.because(advice).untraced()))
        } else {
            checked
        }
    }

    /// The stop of a rule on a `server` store, unless the server is down.
    pub fn unless_the_server_is_down(&self, stop: Stop) -> Stop {
        self.store.holdings.server.unless_it_is_down(stop, || {
            let mut driver = self.independent_driver()?;
            driver.steps("create s1\ncommit s1 e1")?;
            driver.disconnect()
        })
    }

    /// The stop of a rule that copies or rebuilds the folder, unless the data is not in it.
    pub fn unless_the_data_is_elsewhere(&self, stop: Stop) -> Stop {
        let KeepsDataOutside(known) = &*self.store.state();
        // Not `get_or_init`: if the store hangs in it, the other rules must not wait.
        let find_out = || {
            let outside = self.commit_outlives_its_folder().unwrap_or(false);
            *known.get_or_init(|| outside)
        };
        match stop {
            Stop::Trouble(_) => stop,
            _ if stop.is_hang() => stop,
            _ if known.get().copied().unwrap_or_else(find_out) => {
                Stop::NotMeasured(data_is_elsewhere())
            }
            _ => stop,
        }
    }

    /// Puts the folder back as it was before a commit, and asks a new process for that commit.
    fn commit_outlives_its_folder(&self) -> Verdict<bool> {
        let scratch = self.fast_scratch(Depth::Shallow)?;
        let mut driver = self.driver_at(self.transport()?, scratch.clone())?;
        driver.steps("create s1\ncommit s1 e1")?;
        driver.disconnect()?;
        let earlier = Folder::read(&scratch.place.dir)?;
        driver.link.connect()?;
        driver.steps("commit s1 e2")?;
        driver.disconnect()?;
        scratch.clear()?;
        earlier.write(&scratch.place.dir)?;
        driver.link.transport = Transport::Process(self.new_process()?);
        driver.link.connect()?;
        let read = driver.plan("entries s1")?;
        let log = driver.link.call("entries s1", &read)?;
        Ok(matches!(log, Ok(Reply::Entries(log)) if log.iter().any(|entry| entry.id == "e2")))
    }

    /// A new place. If the store has a command, the place is used and destroyed by a process that
    /// no earlier call can have harmed, and that cannot hang this thread.
    fn independent_driver(&self) -> Verdict<Driver<'_>> {
        if self.store.launch.is_none() {
            return self.driver();
        }
        let (process, store) = (self.new_process()?, Arc::clone(self.store));
        let transport = Transport::Process(process.clone());
        let destroy = move |place: &Place| store.holdings.destroy(place, || process.destroy(place));
        let scratch =
            self.store.holdings.scratch(self.run, &env::temp_dir(), Depth::Shallow, destroy)?;
        self.driver_at(transport, Arc::new(scratch))
    }
}
