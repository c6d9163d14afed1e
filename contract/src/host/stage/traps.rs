//! Holding and failing the host's writes.

use super::controls::{Interference, Target};
use super::mailbox::Event;
use super::state::{Stage, uncontrolled};
use crate::harness::Verdict;

impl Stage<'_> {
    pub fn hold_writes(&mut self, target: Target) -> Verdict {
        self.set_trap(Interference::Hold, target, "held")
    }

    pub fn fail_writes(&mut self, target: Target) -> Verdict {
        self.set_trap(Interference::Fail, target, "failed")
    }

    /// Whether a trap has held or failed a write.
    pub fn has_caught(&self) -> bool {
        self.has_caught
    }

    pub fn free_writes(&mut self) {
        self.traps.clear();
        self.history.note("writes go through again");
    }

    /// Ends the older of two traps. Its writes then meet the other.
    pub fn end_hold(&mut self) {
        self.traps.remove(0);
        self.history.note("the hold ends");
    }

    fn set_trap(&mut self, interference: Interference, target: Target, fate: &str) -> Verdict {
        self.history.note(match &target {
            Target::Everything => format!("from here, every write is {fate}"),
            Target::Checkpoints => format!("from here, every checkpoint is {fate}"),
            Target::CheckpointOf(text) => format!("the checkpoint of {text} will be {fate}"),
        });
        let sender = self.sender.clone();
        let caught = move || drop(sender.send(Event::Caught));
        (self.has_caught, self.relies_on_recording) = (false, true);
        self.traps.push(
            self.instance()?
                .controls
                .trap(interference, target, caught)
                .ok_or_else(uncontrolled)?,
        );
        Ok(())
    }
}
