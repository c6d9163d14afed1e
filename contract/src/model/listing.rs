//! What `list` must return.

use super::rows::{meta_row, rows_of};
use super::session::World;
use super::{Mismatch, Model};
use crate::layer::Reply;
use crate::notation::word;
use crate::{Meta, Page};

impl Model {
    /// No list can be longer than this.
    pub fn most_sessions(&self) -> usize {
        self.slots.len()
    }

    /// One page says little. The driver follows the cursors, and has the whole judged as a list.
    pub(super) fn observe_page(&self, page: &Page, reply: &Reply) -> Result<(), Mismatch> {
        let Reply::Listing(listing) = reply else { return Err(Mismatch::expected("a page")) };
        let (limit, count) = (page.limit, listing.sessions.len());
        if count > limit {
            return Err(Mismatch::Expected(format!("at most {limit} sessions; it has {count}")));
        }
        let missing = |meta: &&Meta| self.worlds(&meta.id) == [World::Missing];
        match listing.sessions.iter().find(missing) {
            Some(meta) => Err(Mismatch::Expected(format!("no session {}", word(&meta.id)))),
            None => Ok(()),
        }
    }

    pub(super) fn observe_list(&mut self, reply: &Reply) -> Result<(), Mismatch> {
        let Reply::Sessions(listed) = reply else { return Err(Mismatch::expected("sessions")) };
        let by_id: std::collections::HashMap<_, _> = listed.iter().map(|it| (&it.id, it)).collect();
        let mut expected = Vec::new();
        let mut narrowed = Vec::new();
        for (id, slot) in &self.slots {
            let shown = by_id.get(id).copied();
            let agrees = |world: &&World| match (world, shown) {
                (World::Unspecified, _) => true,
                (_, None) => self.may_be_absent(world),
                (_, Some(meta)) => {
                    world.session().is_some_and(|it| it.forked_from == meta.forked_from)
                }
            };
            let live: Vec<World> = slot.live.iter().filter(agrees).cloned().collect();
            if live.is_empty() {
                let session = slot.live.iter().find_map(World::session);
                expected.extend(session.map(|it| Meta::new(id, it.forked_from.clone())));
            } else {
                expected.extend(shown.cloned());
            }
            narrowed.push(live);
        }
        if expected.len() != listed.len() || narrowed.iter().any(Vec::is_empty) {
            return Err(Mismatch::Rows {
                expected: expected.iter().map(meta_row).collect(),
                actual: rows_of(reply),
            });
        }
        for (slot, live) in self.slots.values_mut().zip(narrowed) {
            slot.live = live;
        }
        Ok(())
    }
}
