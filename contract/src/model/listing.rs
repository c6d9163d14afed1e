//! What `list` must return.

use super::rows::{meta_row, rows_of};
use super::session::World;
use super::{Mismatch, Model};
use crate::Meta;
use crate::layer::Reply;

impl Model {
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
