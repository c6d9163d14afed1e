//! The small text files that a user hands over.

use std::fs::File;
use std::io::Read;
use std::path::Path;

const LIMIT_MIB: u64 = 8;

/// The text of a spec or a known-failures file, with no byte order mark and plain line ends.
pub(super) fn read_text(path: &Path) -> Result<String, String> {
    read_text_within(path, LIMIT_MIB)
}

pub(super) fn read_text_within(path: &Path, limit_mib: u64) -> Result<String, String> {
    let (name, limit) = (path.display(), limit_mib << 20);
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| format!("cannot read {name}: {cause}"))? as u64 > limit {
        return Err(format!("{name} is larger than the limit of {limit_mib} MiB"));
    }
    let text = str::from_utf8(&bytes).map_err(|cause| {
        let line = bytes[..cause.valid_up_to()].split(|byte| *byte == b'\n').count();
        format!("{name}:{line}: the text is not UTF-8")
    })?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}
