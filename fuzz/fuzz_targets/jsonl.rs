//! Replay of a JSONL file: it is refused and left alone, or it opens and takes a commit.
#![no_main]

use sessionproof::{Backend, Entry, Place};
use sessionproof_jsonl::Jsonl;

/// Gives a line the sizes and the checksum of its body, or no mutation would get past them.
fn resealed(line: &str) -> Option<String> {
    let (open, rest) = line.split_once(r#"{"size":"#)?;
    let (body, _) = rest.split_once(',')?.1.rsplit_once(r#","check":""#)?;
    let start = format!(r#"{open}{{"size":{0},{body},"check":"{0}-"#, body.len());
    let close = if open.is_empty() { "" } else { "]" };
    Some(format!("{start}{:08x}\"}}{close}\n", crc32fast::hash(start.as_bytes())))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mended = |line: &[u8]| {
        let whole = str::from_utf8(line).ok().filter(|line| line.ends_with('\n'));
        whole.and_then(resealed).map_or_else(|| line.to_vec(), String::into_bytes)
    };
    let bytes: Vec<u8> = input.split_inclusive(|byte| *byte == b'\n').flat_map(mended).collect();
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("s-chat.jsonl");
    std::fs::write(&file, &bytes).unwrap();
    let connect = || Jsonl::new().connect(&Place::new(dir.path(), "fuzz")).unwrap();
    let mut repo = connect();
    repo.list().unwrap();
    let Ok(before) = repo.entries("chat") else {
        // A payload under a forged checksum is refused only when read, after a torn tail was cut.
        let left = std::fs::read(&file).unwrap();
        let lost = bytes.strip_prefix(&left[..]).expect("the file was rewritten");
        return assert!(!lost.trim_ascii_end().contains(&b'\n'));
    };
    let entry = Entry::new("n".repeat(bytes.len()), None, "message", "{}");
    let added = usize::from(repo.commit("chat", &[entry.into()]).is_ok());
    let after = connect().entries("chat").unwrap();
    assert_eq!((&after[..before.len()], after.len()), (&before[..], before.len() + added));
    if repo.fork("chat", "copy").is_ok() {
        assert_eq!(connect().entries("copy").unwrap(), after);
    }
});
