//! For rules that look into a store's files without knowing their format.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::Capability;
use crate::harness::{Context, Stop, Verdict};
use crate::report::SkipReason;

/// A small session lies within this much of a file, however much the store has preallocated.
const MOST_BYTES: u64 = 4 << 20;

/// Text that no format escapes, that does not compress to nothing, and that differs for each seed.
pub(super) fn filler(seed: u64, length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(|| rng.lowercase()).take(length).collect()
}

/// Ends a rule that needs the store's files, if they are on a server.
pub(super) fn in_sight(cx: &Context) -> Verdict {
    if cx.can(Capability::Server) {
        let skip = SkipReason::OutOfReach.because("the data lives on a server, not in the folder");
        return Err(Stop::NotMeasured(skip));
    }
    Ok(())
}

/// The first bytes of each file, by relative path. The store may be at work, so a file may go unread.
pub(crate) fn contents(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let read = |item: DirEntry| {
        let mut bytes = Vec::new();
        File::open(item.path()).ok()?.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
        Some((item.path().strip_prefix(dir).ok()?.to_owned(), bytes))
    };
    let items = WalkDir::new(dir).into_iter().flatten();
    items.filter(|item| item.file_type().is_file()).filter_map(read).collect()
}
