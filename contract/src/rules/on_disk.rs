//! For rules that look into a store's files without knowing their format.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// A small session lies within this much of a file, however much the store has preallocated.
const MOST_BYTES: u64 = 4 << 20;

/// Text that no format escapes, that does not compress to nothing, and that differs for each seed.
pub(super) fn filler(seed: u64, length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(|| rng.lowercase()).take(length).collect()
}

/// The first bytes of a file. One that the store has just removed has none.
pub(super) fn start_of(file: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes));
    bytes
}
