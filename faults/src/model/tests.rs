use std::{collections::BTreeSet, sync::Arc};

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::{Binding, Change, Content, DataChange, DiskModel::*, Fate, Node, NodeId, ROOT, Scope};
use crate::{
    Call, CallKind, CrashState, Crashes, DiskModel, Event, Recording, event::Detail,
    recording::History,
};

fn new_file(bytes: &[u8]) -> Node {
    let mut content = Content::default();
    content.write(0, bytes);
    Node::File(content, Default::default())
}

fn new_folder<const N: usize>(names: [(std::ffi::OsString, NodeId); N]) -> Node {
    Node::Folder(Arc::new(names.into()), Default::default())
}

/// Writes a recording by hand.
struct Script(History);

impl Script {
    fn new() -> Self {
        Self(History { nodes: vec![new_folder([])], ..History::default() })
    }

    fn push(&mut self, change: Change) {
        let mut call = Call::new(CallKind::Write, "change", "-".into(), Detail::None);
        call.change = change;
        self.0.events.push(Event::Call(call));
    }

    fn bind(&mut self, bindings: &[(NodeId, &str, Option<NodeId>)]) {
        self.push(Change::Names(
            bindings
                .iter()
                .map(|&(folder, name, node)| Binding { folder, name: name.into(), node })
                .collect(),
        ));
    }

    fn add(&mut self, folder: NodeId, name: &str, node: Node) -> NodeId {
        let id = self.0.nodes.len();
        self.0.nodes.push(node);
        self.bind(&[(folder, name, Some(id))]);
        id
    }

    fn create(&mut self, name: &str, bytes: &[u8]) -> NodeId {
        let file = self.add(ROOT, name, new_file(b""));
        self.write(file, 0, bytes, false);
        file
    }

    fn durable(&mut self, name: &str, bytes: &[u8]) -> NodeId {
        let file = self.create(name, bytes);
        self.push(Change::SyncAll);
        file
    }

    fn write(&mut self, file: NodeId, offset: u64, bytes: &[u8], synced: bool) {
        self.push(Change::Data(file, DataChange::Write { offset, bytes: bytes.into(), synced }));
    }

    fn recording(&self) -> Recording {
        Recording(Arc::new(self.0.clone()))
    }

    fn losses(&self, model: DiskModel) -> Vec<CrashState> {
        let crashes = Crashes::power(model).samples(2000).starting_at(self.0.events.len());
        self.recording().states(crashes).collect()
    }

    /// What `path` can hold after a power loss now; `-` if it is missing.
    #[track_caller]
    fn leaves(&self, model: DiskModel, path: &str, expected: &[&str]) {
        let text = |state: &CrashState| {
            String::from_utf8(state.read(path).unwrap_or(b"-".into())).unwrap()
        };
        let found: BTreeSet<_> = self.losses(model).iter().map(text).collect();
        assert_eq!(found, expected.iter().map(|text| text.to_string()).collect());
    }
}

#[test]
fn a_new_name_needs_a_folder_sync_on_posix_only() {
    let mut script = Script::new();
    let file = script.create("a", b"x");
    script.leaves(Ext4, "a", &["-", "", "\0", "x"]);
    script.push(Change::Sync(file, Scope::Inode));
    script.leaves(Posix, "a", &["-", "x"]);
    script.leaves(Ext4, "a", &["x"]);
    script.push(Change::Sync(ROOT, Scope::Inode));
    script.leaves(Posix, "a", &["x"]);
}

#[test]
fn a_rename_is_atomic_but_does_not_carry_unsynced_data() {
    let mut script = Script::new();
    script.durable("a", b"old");
    let new = script.create("tmp", b"N");
    script.bind(&[(ROOT, "tmp", None), (ROOT, "a", Some(new))]);
    script.leaves(Posix, "a", &["old", "", "\0", "N"]);
    script.push(Change::Sync(new, Scope::Inode));
    script.leaves(Posix, "a", &["old", "N"]);
}

#[test]
fn a_move_into_a_new_folder_never_loses_or_doubles_the_file() {
    let mut script = Script::new();
    let file = script.durable("a", b"x");
    let folder = script.add(ROOT, "d", new_folder([]));
    script.bind(&[(ROOT, "a", None), (folder, "a", Some(file))]);
    script.bind(&[(folder, "a", None), (ROOT, "b", Some(file))]);
    script.bind(&[(ROOT, "d", None)]);
    let states = script.losses(Posix);
    assert_eq!(states.len(), 5);
    for state in states {
        assert_eq!(
            ["a", "d/a", "b"].iter().filter_map(|path| state.read(path)).count(),
            1,
            "{state}"
        );
    }
}

#[test]
fn unrelated_names_are_reordered_on_posix_only() {
    let mut script = Script::new();
    script.create("a", b"x");
    script.create("b", b"x");
    let reordered = |model| {
        script
            .losses(model)
            .iter()
            .any(|state| state.read("a").is_none() && state.read("b").is_some())
    };
    assert!(reordered(Posix) && !reordered(Ext4));
}

#[test]
fn a_sector_keeps_its_writes_in_order_and_its_synced_bytes() {
    let mut script = Script::new();
    let file = script.durable("a", b"s");
    script.write(file, 1, b"1", false);
    script.write(file, 2, b"2", false);
    script.leaves(Posix, "a", &["s", "s\0", "s1", "s\0\0", "s1\0", "s12"]);
}

#[test]
fn sectors_arrive_in_any_subset() {
    let mut script = Script::new();
    let file = script.durable("a", &[1; 2048]);
    script.write(file, 0, &[2; 2048], false);
    let states = script.losses(Posix);
    assert_eq!(states.len(), 16);
    for state in &states[1..] {
        let expected = match state.read("a").unwrap().iter().filter(|byte| **byte == 2).count() {
            0 => Fate::Lost,
            kept => Fate::Torn { kept },
        };
        assert_eq!(state.unsynced()[0].fate, expected);
    }
}

#[test]
fn an_unsynced_truncate_may_be_lost_or_kept() {
    let mut script = Script::new();
    let file = script.durable("a", b"old");
    script.push(Change::Data(file, DataChange::Resize(0)));
    script.write(file, 0, b"N", false);
    script.leaves(Posix, "a", &["old", "", "\0", "N"]);
}

#[test]
fn a_synchronous_write_covers_only_itself() {
    let mut script = Script::new();
    let file = script.durable("a", &[b'o'; 513]);
    script.write(file, 0, b"1", false);
    script.write(file, 512, b"22", true);
    let middle = "o".repeat(511);
    script.leaves(Posix, "a", &[&format!("o{middle}22"), &format!("1{middle}22")]);
}

#[test]
fn a_lost_truncate_may_zero_the_rest_of_its_block() {
    let mut script = Script::new();
    let file = script.durable("a", b"abcd");
    script.push(Change::Data(file, DataChange::Resize(2)));
    script.leaves(Posix, "a", &["abcd", "ab\0\0", "ab"]);
    script.write(file, 2, b"X", false);
    script.leaves(Posix, "a", &["abcd", "ab\0\0", "abX\0", "ab", "ab\0", "abX"]);
}

#[test]
fn on_ext4_a_sync_commits_only_up_to_its_own_inode() {
    let mut script = Script::new();
    let other = script.durable("other", b"x");
    let draft = script.create("draft", b"new");
    script.push(Change::Sync(draft, Scope::Data));
    script.bind(&[(ROOT, "draft", None), (ROOT, "a", Some(draft))]);
    script.push(Change::Sync(other, Scope::Inode));
    script.push(Change::Sync(draft, Scope::Data));
    script.leaves(Ext4, "a", &["-", "new"]);
    script.push(Change::Sync(draft, Scope::Inode));
    script.leaves(Ext4, "a", &["new"]);
}

#[test]
fn a_sync_of_a_range_leaves_a_later_append_at_risk() {
    let mut script = Script::new();
    let file = script.durable("a", &[b'o'; 512]);
    script.write(file, 512, b"2", false);
    script.write(file, 0, &[b'1'; 512], false);
    script.push(Change::SyncRange(file, 0..512));
    let first = "1".repeat(512);
    script.leaves(Posix, "a", &[&first, &format!("{first}\0"), &format!("{first}2")]);
}

#[test]
fn a_retried_sync_covers_only_pages_that_were_written_again() {
    let mut script = Script::new();
    let file = script.durable("a", &[1; 8192]);
    script.write(file, 0, &[2; 8192], false);
    script.push(Change::FailedSync(file));
    script.write(file, 8191, &[3], false);
    script.push(Change::Sync(file, Scope::Data));
    let ends = |recording: Recording| {
        let bytes = recording.after_power_loss(recording.end(), Posix).read("a").unwrap();
        [bytes[0], bytes[4096], bytes[8191]]
    };
    assert_eq!(ends(script.recording()), [2, 2, 3]);
    assert_eq!(ends(script.recording().with_failed_syncs_dropping_pages()), [1, 2, 3]);
}

#[test]
fn the_same_bytes_come_again_after_a_mark() {
    let mut script = Script::new();
    let file = script.create("a", b"xyz");
    script.push(Change::Sync(file, Scope::Inode));
    script.0.events.push(Event::Mark(7));
    let states = script.recording().states(Crashes::process());
    let found: Vec<_> = states
        .map(|state| (state.read("a").map(|bytes| bytes.len()), state.marks().next()))
        .collect();
    let before = [None, Some(0), Some(1), Some(2), Some(3)].map(|len| (len, None));
    assert_eq!(found, [&before[..], &[(Some(3), Some(7))]].concat());
}

#[test]
fn skipping_to_a_point_is_like_starting_there() {
    let mut script = Script::new();
    let file = script.create("f", b"first");
    (1..6).for_each(|number| script.write(file, number * 700, &[7; 700], false));
    let (recording, crashes) = (script.recording(), Crashes::power(Posix));
    let listed =
        |states: crate::States| Vec::from_iter(states.map(|it| (it.point(), it.content_hash())));
    let mut skipped = recording.states(crashes);
    skipped.nth(4);
    skipped.skip_to(5);
    let due = listed(recording.states(crashes.starting_at(5)));
    assert!(due.len() > 10);
    assert_eq!(listed(skipped), due);
}

#[test]
fn the_seed_decides_the_states() {
    let mut script = Script::new();
    script.create("a", &[1; 20_000]);
    let hashes = |seed| {
        let states = script.recording().states(Crashes::power(Posix).seed(seed));
        states.map(|state| state.content_hash()).collect::<Vec<_>>()
    };
    assert_eq!(hashes(1), hashes(1));
    assert_ne!(hashes(1), hashes(2));
}

#[test]
fn one_write_gives_thousands_of_distinct_states_on_any_thread() {
    let mut script = Script::new();
    let file = script.durable("a", b"");
    script.write(file, 0, &[1; 16_384], false);
    let crashes = Crashes::power(Posix).samples(10_000).starting_at(script.0.events.len());
    let states = script.recording().states(crashes);
    let states: Vec<_> = std::thread::spawn(|| states.collect()).join().unwrap();
    let contents: BTreeSet<_> = states.iter().map(|state| state.read("a")).collect();
    assert_eq!(contents.len(), states.len());
    assert!(states.len() >= 2000, "{}", states.len());
}

proptest! {
    #![proptest_config(Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    /// A state outside these bounds would accuse a correct store.
    #[test]
    fn a_power_loss_leaves_only_bytes_held_since_the_last_sync(
        steps in prop::collection::vec((0..8, 0..2500_usize, 1..1200_usize), 1..12),
    ) {
        let mut script = Script::new();
        let mut live = vec![255; 1500];
        let file = script.durable("a", &live);
        let mut versions = vec![live.clone()];
        for (value, (kind, at, len)) in (1..).zip(steps) {
            match kind {
                0 => {
                    script.push(Change::Sync(file, Scope::Inode));
                    versions.clear();
                }
                1 => {
                    script.push(Change::Data(file, DataChange::Resize(at as u64)));
                    live.resize(at, 0);
                }
                _ => {
                    script.write(file, at as u64, &vec![value; len], kind == 2);
                    live.resize(live.len().max(at + len), 0);
                    live[at..at + len].fill(value);
                }
            }
            versions.push(live.clone());
        }
        let sizes = || versions.iter().map(Vec::len);
        let crashes = Crashes::power(Posix).samples(20).starting_at(script.0.events.len());
        for state in script.recording().states(crashes) {
            let found = state.read("a").unwrap();
            prop_assert!((sizes().min()..=sizes().max()).contains(&Some(found.len())), "{state}");
            for (at, byte) in found.iter().enumerate() {
                let held = versions.iter().any(|version| version.get(at).unwrap_or(&0) == byte);
                prop_assert!(held, "byte {at} is {byte}: {state}");
            }
        }
    }
}

#[test]
fn a_sequel_can_lose_what_the_crashed_process_never_synced() {
    let mut first = Script::new();
    first.durable("other", b"kept");
    let log = first.create("log", b"one");
    let point = first.0.events.len();
    first.push(Change::Sync(log, Scope::Inode));
    first.push(Change::Sync(ROOT, Scope::Inode));

    // The same folder, with its files numbered the other way round.
    let names = [("log".into(), 1), ("other".into(), 2)];
    let files = [&b"one"[..], b"kept"].map(new_file);
    let nodes = [new_folder(names)].into_iter().chain(files).collect();
    let mut second = Script(History { nodes, ..History::default() });
    second.write(1, 3, b"two", false);
    second.push(Change::Sync(1, Scope::Inode));
    second.add(ROOT, "new", new_file(b""));
    second.leaves(Posix, "log", &["onetwo"]);

    let joined = second.recording().following(&first.recording(), point).unwrap();
    let joined = Script(History::clone(&joined.0));
    joined.leaves(Posix, "log", &["-", "onetwo"]);
    joined.leaves(Ext4, "log", &["onetwo"]);
    joined.leaves(Posix, "other", &["kept"]);
    joined.leaves(Posix, "new", &["-", ""]);
    assert!(second.recording().following(&first.recording(), point - 1).is_err());
}
