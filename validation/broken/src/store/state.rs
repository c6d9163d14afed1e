//! Values, lists, usage, projections and alarms.

use sessionproof::layer::{Call, Reply};
use sessionproof::{Data, Order, Projection, UsageRow, Write};

use super::base::Session;
use super::ids::is_like;
use super::plant::{Draft, defect, id};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    [values(), lists(), usage(), projections_and_alarms()].into_iter().flatten().collect()
}

fn values() -> Vec<Defect> {
    vec![
        defect(
            "set-replaces-namespace",
            &["values.independent"],
            "a commit's values replace all those of their namespace",
        )
        .before(|db, call| {
            let Call::Commit { session, writes, .. } = call else { return };
            let namespace = |write: &Write| match write {
                Write::SetValue { namespace, .. } => Some(namespace.clone()),
                _ => None,
            };
            let set: Vec<_> = writes.iter().filter_map(namespace).collect();
            db.create(session).keep(|old| namespace(old).is_none_or(|it| !set.contains(&it)));
        }),
        defect(
            "value-deletion-not-saved",
            &["values.set"],
            "a deleted value returns after a reconnect",
        )
        .on_reopen(|session| session.keep(|it| !matches!(it, Write::DeleteValue { .. }))),
        defect("false-deletes", &["values.falsy"], "setting a value to false deletes it").on_write(
            |write| match write {
                Write::SetValue { namespace, key, data } if *data == Data::Json("false".into()) => {
                    *write = Write::DeleteValue { namespace: namespace.clone(), key: key.clone() };
                }
                _ => {}
            },
        ),
        defect("null-is-absent", &["values.falsy"], "a value of null is read as none").after(
            |_, _, reply| {
                if let Reply::Value(value) = reply {
                    value.take_if(|it| it.data == Data::Json("null".into()));
                }
            },
        ),
        defect(
            "keys-joined-by-nothing",
            &["values.isolation"],
            "the namespace and the key are joined with nothing between",
        )
        .keys_joined_by(""),
        defect("prefix-is-a-pattern", &["values.prefix"], "the prefix goes into LIKE")
            .matches_prefix(|key, prefix| is_like(key.as_bytes(), format!("{prefix}%").as_bytes())),
        defect("prefix-ends-at-ffff", &["values.prefix"], "the range of a prefix ends at U+FFFF")
            .matches_prefix(|key, prefix| (prefix..&format!("{prefix}\u{ffff}")).contains(&key)),
        defect("values-one-page", &["values.many"], "a scan of values stops at 1,000").after(
            |_, _, reply| {
                if let Reply::Values(values) = reply {
                    values.truncate(1_000);
                }
            },
        ),
        defect("bytes-as-text", &["values.binary"], "bytes pass through a UTF-8 decoder").on_write(
            |write| {
                if let Write::SetValue { data: Data::Bytes(bytes), .. } = write {
                    *bytes = String::from_utf8_lossy(bytes).as_bytes().to_vec();
                }
            },
        ),
    ]
}

fn lists() -> Vec<Defect> {
    vec![
        defect(
            "lists-ignore-namespace",
            &["lists.append"],
            "lists are keyed without their namespace",
        )
        .before(|_, call| match call {
            Call::Elements { namespace, .. } => namespace.clear(),
            Call::Commit { writes, .. } => writes.iter_mut().for_each(|write| {
                if let Write::AppendElement { namespace, .. }
                | Write::DeleteList { namespace, .. } = write
                {
                    namespace.clear();
                }
            }),
            _ => {}
        }),
        defect(
            "list-cursor-one-way",
            &["lists.pages"],
            "a list's cursor is ignored when paging backwards",
        )
        .before(|_, call| match call {
            Call::Elements { window, .. } if window.order == Order::Desc => window.cursor = None,
            _ => {}
        }),
        defect(
            "list-deletion-not-replayed",
            &["lists.delete"],
            "a deleted list's elements return after a reconnect",
        )
        .on_reopen(|session| session.keep(|it| !matches!(it, Write::DeleteList { .. }))),
        defect(
            "elements-default-limit",
            &["lists.long"],
            "a read of a list has a default limit of 1,000",
        )
        .before(|_, call| {
            if let Call::Elements { window, .. } = call {
                window.limit.get_or_insert(1_000);
            }
        }),
    ]
}

fn usage() -> Vec<Defect> {
    vec![
        defect("tokens-in-32-bits", &["usage.ledger"], "token counts are stored in 32 bits")
            .on_usage(|row| row.input = i64::from(row.input as i32)),
        defect("cost-in-32-bits", &["usage.ledger"], "cost is stored as a single-precision float")
            .on_usage(|row| row.cost = f64::from(row.cost as f32)),
        defect(
            "usage-forgets-entry",
            &["usage.ledger"],
            "the entry that a row paid for is not stored",
        )
        .on_usage(|row| row.entry = None),
        defect("refunds-become-zero", &["usage.totals"], "a negative adjustment is stored as 0")
            .on_usage(|row| row.input = row.input.max(0)),
        defect(
            "receipt-totals-are-stale",
            &["usage.totals"],
            "a receipt has the totals from before its commit",
        )
        .answers(|db, call| {
            let before = db.sessions.get(&id(&call)).map(Session::totals);
            let mut reply = db.answer(call)?;
            if let Reply::Committed(Some(receipt)) = &mut reply {
                receipt.totals = before;
            }
            Ok(reply)
        }),
        defect("totals-miss-adjustments", &["usage.totals"], "the totals leave out adjustments")
            .after(|db, call, reply| {
                if let Call::Totals { session } = call {
                    let mut charged = db.create(session).clone();
                    charged.keep(|it| !matches!(it, Write::Usage(row) if row.adjustment));
                    *reply = Reply::Totals(charged.totals());
                }
            }),
        defect(
            "every-entry-is-a-message",
            &["usage.totals"],
            "the message count includes every type of entry",
        )
        .after(|db, call, reply| {
            if let (Call::Totals { session }, Reply::Totals(totals)) = (call, reply) {
                totals.messages = db.create(session).entries().count() as u64;
            }
        }),
        defect(
            "usage-default-limit",
            &["usage.long"],
            "a read of the ledger has a default limit of 1,000",
        )
        .before(|_, call| {
            if let Call::Usage { window, .. } = call {
                window.limit.get_or_insert(1_000);
            }
        }),
    ]
}

fn projections_and_alarms() -> Vec<Defect> {
    vec![
        defect(
            "projections-only-cached",
            &["projections.stored"],
            "projections are gone after a reconnect",
        )
        .on_reopen(|session| session.keep(|it| !matches!(it, Write::Projection(_)))),
        defect(
            "last-projection-wins",
            &["projections.newest-wins"],
            "a projection replaces the stored one, whatever its order key",
        )
        .ranks_projections(|_| String::new()),
        defect(
            "order-keys-as-text",
            &["projections.newest-wins"],
            "order keys are compared as text",
        )
        .ranks_projections(|row| row.order.to_string()),
        defect(
            "order-keys-in-32-bits",
            &["projections.newest-wins"],
            "order keys are cut to 32 bits",
        )
        .ranks_projections(|row| format!("{:010}", row.order as u32)),
        defect(
            "alarm-clearing-not-saved",
            &["alarms.set"],
            "a cleared alarm returns after a reconnect",
        )
        .on_reopen(|session| session.keep(|it| *it != Write::Alarm { at: None })),
        defect("alarm-zero-is-none", &["alarms.set"], "an alarm at time 0 is taken for none")
            .on_write(|write| {
                if let Write::Alarm { at } = write {
                    at.take_if(|time| *time == 0);
                }
            }),
    ]
}

impl Draft {
    fn on_usage(self, change: fn(&mut UsageRow)) -> Defect {
        self.on_write(move |write| {
            if let Write::Usage(row) = write {
                change(row);
            }
        })
    }

    fn matches_prefix(self, matches: fn(&str, &str) -> bool) -> Defect {
        self.answers(move |db, mut call| {
            let Call::Values { prefix, .. } = &mut call else { return db.answer(call) };
            let prefix = std::mem::take(prefix);
            let mut reply = db.answer(call)?;
            if let Reply::Values(values) = &mut reply {
                values.retain(|it| matches(&it.key, &prefix));
            }
            Ok(reply)
        })
    }

    /// The row of the highest rank is read, and of equals the last.
    fn ranks_projections(self, rank: fn(&Projection) -> String) -> Defect {
        self.after(move |db, call, reply| {
            let Call::Projection { session, name } = call else { return };
            let named = db.create(session).rows.iter().filter_map(|it| match &it.write {
                Write::Projection(row) if row.name == *name => Some(row.clone()),
                _ => None,
            });
            *reply = Reply::Projection(named.max_by_key(rank));
        })
    }
}
