//! Reads of part of a log.

use sessionproof::layer::{Call, Reply};
use sessionproof::{Branch, Order, Window};

use super::plant::{Draft, defect};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    vec![
        defect(
            "lookup-in-any-session",
            &["scans.by-id"],
            "the lookup by id leaves out the session",
        )
        .after(|db, call, reply| {
            if let (Call::Entry { id, .. }, Reply::Entry(found @ None)) = (call, reply) {
                *found = db.sessions.values().flat_map(|it| it.entries()).find(|it| it.id == *id);
            }
        }),
        defect("range-excludes-end", &["scans.range"], "a range leaves out its upper end")
            .on_window(|window| window.to = window.to.map(|seq| seq.saturating_sub(1))),
        defect(
            "descending-swaps-ends",
            &["scans.range"],
            "a descending scan swaps the ends of its range",
        )
        .on_window(|window| {
            if window.order == Order::Desc {
                std::mem::swap(&mut window.from, &mut window.to);
            }
        }),
        defect(
            "limit-before-filter",
            &["scans.filter-then-limit"],
            "a scan applies its limit before its type",
        )
        .answers(|db, mut call| {
            let Call::Scan { scan, .. } = &mut call else { return db.answer(call) };
            let kind = scan.kind.take();
            let mut reply = db.answer(call)?;
            if let (Reply::Entries(page), Some(kind)) = (&mut reply, kind) {
                page.retain(|it| it.kind == kind);
            }
            Ok(reply)
        }),
        defect(
            "cursor-row-repeats",
            &["scans.pages"],
            "a page starts with the last row of the one before",
        )
        .on_window(|window| {
            if window.order == Order::Asc {
                window.cursor = window.cursor.map(|seq| seq.saturating_sub(1));
            }
        }),
        defect("scan-default-limit", &["scans.long"], "a scan has a default limit of 1,000")
            .on_window(|window| _ = window.limit.get_or_insert(1_000)),
        defect("branch-is-a-prefix", &["scans.branch"], "a branch is everything up to its leaf")
            .after(|db, call, reply| match call {
                Call::Branch { session, branch } if *branch == Branch::new(&branch.leaf) => {
                    let log = db.create(session).entries().rev();
                    *reply = Reply::Entries(log.skip_while(|it| it.id != branch.leaf).collect());
                }
                _ => {}
            }),
        defect(
            "stop-left-out",
            &["scans.branch-stops"],
            "a branch leaves out the entry that it stops at",
        )
        .after(|_, call, reply| {
            if let (Call::Branch { branch, .. }, Reply::Entries(path)) = (call, reply) {
                path.pop_if(|it| branch.stop_at_id.as_ref() == Some(&it.id));
            }
        }),
        defect(
            "stop-after-filter",
            &["scans.branch-stops"],
            "a branch looks for its stop only among entries of the wanted type",
        )
        .on_branch(|branch| {
            if branch.kind.is_some() && branch.kind != branch.stop_at_type {
                branch.stop_at_type = None;
            }
        }),
        defect("branch-depth-limit", &["scans.long"], "a branch follows at most 1,000 parents")
            .on_branch(|branch| _ = branch.limit.get_or_insert(1_000)),
    ]
}

impl Draft {
    fn on_window(self, change: fn(&mut Window)) -> Defect {
        self.before(move |_, call| {
            if let Call::Scan { scan, .. } = call {
                change(&mut scan.window);
            }
        })
    }

    fn on_branch(self, change: fn(&mut Branch)) -> Defect {
        self.before(move |_, call| {
            if let Call::Branch { branch, .. } = call {
                change(branch);
            }
        })
    }
}
