//! What one connection has cached, while others change the file.

use std::fs::File;
use std::io::Write as _;
use std::thread;

use sessionproof::{Entry, ErrorKind};

use crate::rig::{Rig, entry};

#[test]
fn a_connection_follows_appends_imports_and_deletes() {
    let rig = Rig::three_commits();
    let (mut one, mut other) = (rig.connect(), rig.connect());
    one.open("s").unwrap();
    other.commit("s", &[entry("e5")]).unwrap();
    assert_eq!(one.commit("s", &[entry("e5")]).unwrap_err().kind(), ErrorKind::Invalid);

    other.import("s", &[Entry::new("imported", None, "message", "1")]).unwrap();
    one.commit("s", &[entry("e1")]).unwrap();
    assert_eq!(rig.ids().unwrap(), ["imported", "e1"]);

    other.delete("s").unwrap();
    assert_eq!(one.commit("s", &[entry("e2")]).unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(rig.names(), [""; 0]);
}

#[test]
fn a_line_torn_by_another_writer_is_cut_off_before_the_next_commit() {
    let rig = Rig::three_commits();
    let mut repo = rig.connect();
    repo.commit("s", &[entry("e5")]).unwrap();
    let mut file = File::options().append(true).open(&rig.path).unwrap();
    write!(file, r#"{{"size":9000,"seq":6{}"#, " ".repeat(500)).unwrap();
    repo.commit("s", &[entry("e6")]).unwrap();
    assert_eq!(rig.lines().len(), 6);
    assert_eq!(rig.ids().unwrap(), ["e1", "e2", "e3", "e4", "e5", "e6"]);
}

#[test]
fn racing_writers_make_one_file_and_lose_nothing() {
    let rig = Rig::empty();
    thread::scope(|scope| {
        for writer in 0..4 {
            let rig = &rig;
            scope.spawn(move || {
                let mut repo = rig.connect();
                repo.create("s").unwrap();
                for turn in 0..10 {
                    repo.commit("s", &[entry(&format!("{writer}-{turn}"))]).unwrap();
                }
            });
        }
    });
    assert_eq!(rig.names(), ["s-s.jsonl"]);
    assert_eq!(rig.ids().unwrap().len(), 40);
}
