//! A server that one place has to itself, so that it can be killed, recorded and given other data.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{fs, io};

use sessionproof_faults::{CrashState, Recorder, Relay};

use super::clients::RowCounts;
use super::instance::Instance;
use super::recipe::Recipe;
use super::warm_up::WarmUp;
use super::workspace::hand_over;
use crate::cleanup::halt_if_interrupted;
use crate::harness::{Stop, Verdict};
use crate::history::History;
use crate::sync::Locked;
use crate::text::sentence;

pub(crate) struct PrivateServer {
    /// Its port stays the same from one start of the server to the next.
    pub relay: Arc<Relay>,
    instance: Mutex<Option<Instance>>,
    folder: PathBuf,
    recipe: Arc<Recipe>,
}

impl PrivateServer {
    pub(super) fn new(recipe: Arc<Recipe>) -> io::Result<Self> {
        let folder = recipe.workspace.path_for_a_copy();
        Ok(Self { relay: Arc::new(Relay::to(&[])?), instance: Mutex::default(), folder, recipe })
    }

    /// Starts it on a new folder. A failure is no fault of the store.
    pub fn start_afresh(&self, traced: bool) -> Verdict {
        halt_if_interrupted();
        self.recipe.fill(&self.folder)?;
        let started = match traced {
            true => Instance::start_traced(&self.recipe, &self.folder, |_| Ok(()))?,
            false => Instance::start(&self.recipe, &self.folder),
        };
        self.adopt(started.map_err(Stop::Trouble)?);
        Ok(())
    }

    /// Starts it on what a crash has left, unless it runs.
    pub fn recover(&self) -> Result<(), String> {
        if self.instance.locked().is_none() {
            self.adopt(Instance::start(&self.recipe, &self.folder)?);
        }
        Ok(())
    }

    /// Records its folder from now on. If it does not run, the recording takes in its recovery.
    pub fn record(&self) -> Verdict<Recorder> {
        let begin = |recorder: &Recorder| Ok(recorder.begin(&self.folder)?);
        if let Some(recorder) = self.recorder() {
            return begin(&recorder).map(|()| recorder);
        }
        self.stop();
        let started = Instance::start_traced(&self.recipe, &self.folder, begin)?;
        self.adopt(started.map_err(|cause| {
            History::default().fail("server-does-not-restart", sentence(&cause))
        })?);
        self.recorder().ok_or_else(|| Stop::Trouble("the server was stopped".to_owned()))
    }

    fn recorder(&self) -> Option<Recorder> {
        self.instance.locked().as_ref()?.recorder.clone()
    }

    fn adopt(&self, instance: Instance) {
        self.relay.redirect(&[instance.address]);
        *self.instance.locked() = Some(instance);
    }

    fn disown(&self) -> Option<Instance> {
        self.relay.redirect(&[]);
        self.instance.locked().take()
    }

    pub fn warm_up(&self) -> Option<Arc<WarmUp>> {
        self.instance.locked().as_ref()?.warm_up.clone()
    }

    /// `kill -9`, and a start on what that leaves.
    pub fn kill_and_restart(&self) -> Result<(), String> {
        self.disown().into_iter().for_each(Instance::kill);
        self.relay.cut_links();
        self.recover()
    }

    pub fn stop(&self) {
        let instance = self.disown();
        self.relay.cut_links();
        drop(instance);
    }

    /// Stops it, and replaces its data.
    pub fn restore(&self, state: &CrashState) -> io::Result<()> {
        self.stop();
        halt_if_interrupted();
        state.build(&self.folder)?;
        hand_over(&self.folder, self.recipe.workspace.user)
    }

    /// Stops it, and removes its data.
    pub fn erase(&self) {
        self.stop();
        // It may never have been made. What is left goes with the workspace.
        let _ = fs::remove_dir_all(&self.folder);
    }

    pub fn count_rows(&self) -> io::Result<RowCounts> {
        let address = self.instance.locked().as_ref().ok_or(io::ErrorKind::NotConnected)?.address;
        self.recipe.count_rows(address)
    }

    pub fn has_data(&self) -> bool {
        self.folder.exists()
    }
}
