//! Ways to spoil a file, and what a store can be expected to notice of each.

use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::de::IgnoredAny;

use super::site::{ROUNDS, StoredFile, VICTIM, text};
use crate::harness::Edit;

pub(super) struct Spoil {
    path: PathBuf,
    edit: Edit,
    /// It hits only the payload of a middle entry, in a file that belongs to that session. A store
    /// that does not notice that returns every entry.
    pub hides_nothing: bool,
}

impl Spoil {
    fn new(file: &StoredFile, edit: Edit) -> Self {
        Self { path: file.path.clone(), edit, hides_nothing: false }
    }

    /// Spoils the file under this folder, and says how.
    pub fn apply(&self, dir: &Path) -> io::Result<String> {
        self.edit.apply(dir, &self.path)
    }
}

/// The middle of each copy of one of the victim's payloads.
fn in_entry(file: &StoredFile, round: usize) -> Vec<usize> {
    let text = text(VICTIM, round);
    file.bytes.find_iter(&text).map(|at| at + text.len() / 2).collect()
}

/// Damage that cannot empty a session unless the store has noticed it. Damage to a page's header or
/// to a length can, in a store with no checksums.
pub(super) fn noticed_or_harmless(files: &[StoredFile]) -> Vec<Spoil> {
    let mut spoils = Vec::new();
    for file in files.iter().filter(|file| file.owner.is_none_or(|owner| owner == VICTIM)) {
        let (offsets, bytes) = (in_entry(file, 2), &file.bytes);
        if let Some(&first) = offsets.first() {
            let garbled = Spoil::new(file, Edit::Garbage(offsets));
            spoils.push(Spoil { hides_nothing: file.owner.is_some(), ..garbled });
            if bytes.is_utf8() && !bytes.contains(&0) {
                spoils.push(Spoil::new(file, Edit::Cut(first)));
            }
        } else if matches!(bytes.first(), Some(b'{' | b'['))
            && serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
        {
            spoils.push(Spoil::new(file, Edit::Garbage(vec![bytes.len() / 2])));
        }
    }
    // Where payloads are compressed or encoded, the second is about the middle of the session's file.
    if files.iter().all(|file| in_entry(file, 2).is_empty()) {
        let largest = owned(files).max_by_key(|file| file.bytes.len());
        spoils.extend(largest.map(|it| Spoil::new(it, Edit::Garbage(vec![it.bytes.len() / 2]))));
    }
    spoils
}

/// The victim's newest entry no longer parses, or the one before it. The file around it stays sound,
/// unless it has checksums.
pub(super) fn of_one_entry(files: &[StoredFile]) -> Vec<Spoil> {
    let copies =
        files.iter().flat_map(|it| [ROUNDS, ROUNDS - 1].map(|round| (it, in_entry(it, round))));
    let found = copies.filter(|(_, offsets)| !offsets.is_empty());
    found.map(|(file, offsets)| Spoil::new(file, Edit::BadText(offsets))).collect()
}

/// Damage of every kind, to each file that belongs to the victim.
pub(super) fn of_own_files(files: &[StoredFile]) -> Vec<Spoil> {
    let of_file = |file: &StoredFile| {
        let middle = file.bytes.len() / 2;
        [Edit::Garbage(vec![0]), Edit::Garbage(vec![middle]), Edit::Cut(middle), Edit::Cut(0)]
            .map(|edit| Spoil::new(file, edit))
    };
    owned(files).flat_map(of_file).collect()
}

fn owned(files: &[StoredFile]) -> impl Iterator<Item = &StoredFile> {
    files.iter().filter(|file| file.owner == Some(VICTIM) && !file.bytes.is_empty())
}
