//! Where recordings are made and crash states are built.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use crate::harness::{Context, Scratch, Verdict};

/// Names another folder, for a store that cannot work on tmpfs.
const OVERRIDE: &str = "SESSIONPROOF_CRASH_DIR";
const TMPFS: &str = "/dev/shm";

/// A new place, in memory if there is a way: the disk is a model, so a real sync is time wasted.
pub(super) fn scratch(cx: &Context) -> Verdict<Arc<Scratch>> {
    static PARENT: LazyLock<PathBuf> = LazyLock::new(|| match std::env::var_os(OVERRIDE) {
        Some(folder) if !folder.is_empty() => folder.into(),
        _ if tempfile::tempfile_in(TMPFS).is_ok() => Path::new(TMPFS).into(),
        _ => std::env::temp_dir(),
    });
    cx.scratch_in(&PARENT)
}

pub(super) fn empty(scratch: &Scratch) -> Verdict {
    std::fs::remove_dir_all(&scratch.place.dir)?;
    Ok(std::fs::create_dir(&scratch.place.dir)?)
}
