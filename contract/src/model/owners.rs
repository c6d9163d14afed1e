//! Each owner's sessions, kept apart.

use super::Model;
use crate::layer::Call;

impl Model {
    /// The owner whose calls are being judged.
    pub fn owner(&self) -> &str {
        &self.owner
    }

    /// The other owners that have been connected.
    pub fn other_owners(&self) -> Vec<String> {
        self.other_owners.keys().cloned().collect()
    }

    /// Judges the following calls as this owner's.
    pub fn act_as(&mut self, owner: &str) {
        if owner == self.owner {
            return;
        }
        let own = self.other_owners.remove(owner).unwrap_or_default();
        let previous = std::mem::replace(&mut self.owner, owner.to_owned());
        self.other_owners.insert(previous, std::mem::replace(&mut self.slots, own));
        // An audit then tries the others' ids too.
        for id in self.other_owners.values().flat_map(|slots| slots.keys()) {
            self.slots.entry(id.clone()).or_default();
        }
        self.promised = None;
    }

    /// Whether the call names an id that another owner has written to, which a store may refuse.
    pub(super) fn trespasses(&self, call: &Call) -> bool {
        call.sessions().any(|id| {
            let theirs = self.other_owners.values().filter_map(|slots| slots.get(id));
            theirs.clone().any(|slot| slot.written) && !self.exists(id)
        })
    }
}
