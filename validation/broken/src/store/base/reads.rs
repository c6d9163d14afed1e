//! Each read, as a pass over a session's writes.

use std::collections::BTreeMap;

use sessionproof::layer::{Call, Reply};
use sessionproof::{
    Branch, Element, Entry, ErrorKind, Order, Result, Totals, Value, Window, Write,
};

use super::{Row, Session, refusal};

impl Session {
    pub fn read(&self, call: &Call) -> Result<Reply> {
        let writes = self.rows.iter().map(|row| &row.write);
        Ok(match call {
            Call::Open { session } => Reply::Meta(self.meta(session)),
            Call::Entries { .. } | Call::Export { .. } => Reply::Entries(self.entries().collect()),
            Call::Entry { id, .. } => Reply::Entry(self.entries().find(|it| it.id == *id)),
            Call::Scan { scan, .. } => {
                let typed = self.entries().filter(|it| is_of(it, &scan.kind));
                Reply::Entries(page(typed, |it| it.seq, &scan.window))
            }
            Call::Branch { branch, .. } => Reply::Entries(self.branch(branch)?),
            Call::Value { namespace, key, .. } => Reply::Value(self.values(namespace).remove(key)),
            Call::Values { namespace, prefix, .. } => {
                let values = self.values(namespace).into_values();
                Reply::Values(values.filter(|it| it.key.starts_with(prefix)).collect())
            }
            Call::Elements { namespace, key, window, .. } => {
                Reply::Elements(page(self.elements((namespace, key)), |it| Some(it.seq), window))
            }
            Call::Usage { window, .. } => {
                let ledger = self.rows.iter().filter_map(|row| {
                    let Write::Usage(mut usage) = row.write.clone() else { return None };
                    usage.seq = Some(row.seq);
                    Some(usage)
                });
                Reply::Usage(page(ledger, |it| it.seq, window))
            }
            Call::Totals { .. } => Reply::Totals(self.totals()),
            Call::Projection { name, .. } => {
                let rows = writes.filter_map(|write| match write {
                    Write::Projection(row) if row.name == *name => Some(row),
                    _ => None,
                });
                Reply::Projection(rows.max_by_key(|row| row.order).cloned())
            }
            Call::Alarm { .. } => Reply::Alarm(writes.fold(None, |set, write| match write {
                Write::Alarm { at } => *at,
                _ => set,
            })),
            _ => return refusal(ErrorKind::Unsupported, "not a read of this store"),
        })
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = Entry> {
        self.rows.iter().filter_map(|row| match &row.write {
            Write::Entry(entry) => Some(entry.clone().stamped(row.seq, row.time)),
            _ => None,
        })
    }

    /// The leaf first.
    pub fn ancestry(&self, leaf: &str) -> Result<Vec<Entry>> {
        let mut wanted = Some(leaf.to_owned());
        let mut path = Vec::new();
        for entry in self.entries().rev() {
            if wanted.as_ref() == Some(&entry.id) {
                wanted.clone_from(&entry.parent);
                path.push(entry);
            }
        }
        if path.is_empty() { refusal(ErrorKind::Invalid, "no such entry") } else { Ok(path) }
    }

    pub fn totals(&self) -> Totals {
        let mut sums = Totals::default();
        for row in &self.rows {
            match &row.write {
                Write::Entry(entry) => sums.messages += u64::from(entry.kind == "message"),
                Write::Usage(usage) => {
                    sums.input = sums.input.saturating_add(usage.input);
                    sums.output = sums.output.saturating_add(usage.output);
                    sums.cost += usage.cost;
                }
                _ => {}
            }
        }
        sums
    }

    fn branch(&self, branch: &Branch) -> Result<Vec<Entry>> {
        let mut path = self.ancestry(&branch.leaf)?;
        let stop = path.iter().position(|it| {
            branch.stop_at_id.as_ref() == Some(&it.id)
                || branch.stop_at_type.as_ref() == Some(&it.kind)
        });
        path.truncate(stop.map_or(usize::MAX, |at| at + 1));
        path.retain(|it| {
            is_of(it, &branch.kind) && branch.cursor.is_none_or(|seq| it.seq < Some(seq))
        });
        path.truncate(branch.limit.unwrap_or(usize::MAX));
        Ok(path)
    }

    fn values(&self, wanted: &str) -> BTreeMap<String, Value> {
        let mut values = BTreeMap::new();
        for Row { seq, write, .. } in &self.rows {
            match write {
                Write::SetValue { namespace, key, data } if namespace == wanted => {
                    values.insert(key.clone(), Value::new(key, data.clone(), Some(*seq)));
                }
                Write::DeleteValue { namespace, key } if namespace == wanted => {
                    _ = values.remove(key)
                }
                _ => {}
            }
        }
        values
    }

    fn elements(&self, wanted: (&String, &String)) -> Vec<Element> {
        let mut list = Vec::new();
        for Row { seq, write, .. } in &self.rows {
            match write {
                Write::AppendElement { namespace, key, payload } if (namespace, key) == wanted => {
                    list.push(Element::new(payload.clone(), *seq));
                }
                Write::DeleteList { namespace, key } if (namespace, key) == wanted => list.clear(),
                _ => {}
            }
        }
        list
    }
}

fn is_of(entry: &Entry, kind: &Option<String>) -> bool {
    kind.iter().all(|kind| *kind == entry.kind)
}

fn page<T>(
    rows: impl IntoIterator<Item = T>,
    seq: fn(&T) -> Option<u64>,
    window: &Window,
) -> Vec<T> {
    let descends = window.order == Order::Desc;
    let is_inside = |seq: u64| {
        (window.from.unwrap_or(0)..=window.to.unwrap_or(u64::MAX)).contains(&seq)
            && window.cursor.is_none_or(|cursor| if descends { seq < cursor } else { seq > cursor })
    };
    let mut rows: Vec<_> = rows.into_iter().filter(|it| seq(it).is_some_and(is_inside)).collect();
    if descends {
        rows.reverse();
    }
    rows.truncate(window.limit.unwrap_or(usize::MAX));
    rows
}
