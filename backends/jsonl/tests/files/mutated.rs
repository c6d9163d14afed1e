//! Whatever a file holds, it opens or is refused untouched.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use sessionproof::ErrorKind;

use crate::fixture::{CHAT, FORK};
use crate::rig::{Rig, entry, seal};

/// Where to edit, how many bytes to remove, and what to put there.
type Edit = (Index, usize, Vec<u8>);

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let marks = ["\0", "\n", "\r\n", "\"", "\\", "},{", "-", "0", "null", "1e999", "NaN"];
    let limits = ["9223372036854775807", "9223372036854775808", "18446744073709551615"];
    let tokens = select([&marks[..], &limits].concat()).prop_map(Vec::from);
    let removed = prop_oneof![3 => 0..3usize, 1 => 0..300usize];
    vec((any::<Index>(), removed, prop_oneof![tokens, vec(any::<u8>(), 0..4)]), 1..4)
}

fn edited(mut bytes: Vec<u8>, edits: Vec<Edit>) -> Vec<u8> {
    for (at, removed, inserted) in edits {
        let at = at.index(bytes.len() + 1);
        bytes.splice(at..bytes.len().min(at + removed), inserted);
    }
    bytes
}

/// What stands between a line's `size` and its `check`.
fn body(line: &str) -> Vec<u8> {
    line.split_once(',').unwrap().1.rsplit_once(',').unwrap().0.into()
}

fn opens_or_is_refused(id: &str, file: &[u8]) {
    let mut rig = Rig::empty();
    rig.path.set_file_name(format!("s-{id}.jsonl"));
    std::fs::write(&rig.path, file).unwrap();
    let mut repo = rig.connect();
    repo.list().unwrap();
    match repo.entries(id) {
        Ok(log) => {
            assert!(file.starts_with(&rig.bytes()), "only a tail may be cut off");
            repo.commit(id, &[entry("appended")]).unwrap();
            assert_eq!(rig.connect().entries(id).unwrap().split_last().unwrap().1, log);
        }
        Err(why) => {
            assert!(matches!(why.kind(), ErrorKind::Corrupt | ErrorKind::Unsupported), "{why}");
            assert_eq!(rig.bytes(), file);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn arbitrary_bytes(bytes in vec(any::<u8>(), 0..200), after_a_log: bool) {
        let log = if after_a_log { CHAT.as_bytes() } else { b"" };
        opens_or_is_refused("chat", &[log, &bytes].concat());
    }

    #[test]
    fn an_edited_file((id, file) in select(&[("chat", CHAT), ("fork", FORK)]), edits in edits()) {
        opens_or_is_refused(id, &edited(file.into(), edits));
    }

    /// A matching checksum lets the edits through to the parser.
    #[test]
    fn an_edited_line_sealed_again(
        (id, file) in select(&[("chat", CHAT), ("fork", FORK)]),
        line: Index,
        edits in edits(),
    ) {
        let mut bodies: Vec<_> = file.lines().map(body).collect();
        let line = line.get_mut(&mut bodies);
        *line = edited(line.clone(), edits);
        opens_or_is_refused(id, &Vec::from_iter(bodies.iter().flat_map(|body| seal(body))));
    }
}
