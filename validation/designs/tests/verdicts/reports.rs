//! What a failure tells, and what it leaves behind.

use std::fs;

use sessionproof::report::{MomentKind, Outcome};
use sessionproof::{DiskModel, Durability, Suite};

use crate::{Test, failures, run, suite};

pub const TESTS: &[Test] = &[
    ("a_failure_is_shrunk_and_names_the_crash", shrunk_and_named),
    ("a_failure_leaves_its_folder_unless_it_is_known", folders),
    ("a_seed_repeats_the_failure", repeats),
    ("the_disk_model_decides_whether_a_folder_needs_a_sync", disk_models),
];

fn losing() -> Suite {
    suite("wal-normal", &["power.commit"]).durability(Durability::Power)
}

fn shrunk_and_named() {
    let evidence = run(losing().disk_model(DiskModel::Ext4)).results.remove(0).evidence.unwrap();
    let steps: Vec<_> =
        evidence.history.iter().filter(|it| it.number.is_some()).map(|it| &it.text).collect();
    let verbs: Vec<_> = steps.iter().map(|text| text.split(' ').next().unwrap()).collect();
    assert_eq!(verbs, ["create", "connect", "commit", "entries"], "{evidence}");
    for part in [
        "Crash point: power failed (disk model ext4) after",
        "Not safely on the disk:",
        "confirmed",
    ] {
        assert!(evidence.explanation.contains(part), "{evidence}");
    }
    let kinds: Vec<_> = evidence.timeline.iter().map(|moment| moment.kind).collect();
    assert!(kinds.ends_with(&[MomentKind::Write, MomentKind::Ack, MomentKind::Cut]), "{evidence}");
}

fn folders() {
    let (parent, listed) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    fs::write(&listed, "power.commit\n").unwrap();
    let known = run(losing().keep_crash_states(parent.path()).known_failures(listed.path()));
    assert_eq!(known.results[0].outcome, Outcome::KnownFailure);
    assert_eq!(fs::read_dir(&parent).unwrap().count(), 0);

    let report = run(losing().keep_crash_states(parent.path()));
    let kept: Vec<_> = fs::read_dir(&parent).unwrap().map(|it| it.unwrap().path()).collect();
    assert_eq!(kept.len(), 1);
    assert!(kept[0].join("sessions.db").is_file());
    assert!(report.results[0].detail.contains(kept[0].to_str().unwrap()));
}

fn repeats() {
    let [first, second] = [(); 2].map(|()| run(losing().seed(7)).results.remove(0));
    assert_eq!(first.outcome, Outcome::Fail);
    assert_eq!(first.detail, second.detail);
}

fn disk_models() {
    let on = |model| run(suite("nested", &["power.create"]).disk_model(model));
    assert_eq!(failures(&on(DiskModel::Posix)), ["power.create"]);
    let ext4 = on(DiskModel::Ext4);
    assert_eq!(
        (ext4.results[0].outcome, ext4.results[0].detail.as_str()),
        (Outcome::Pass, "disk model ext4")
    );
}
