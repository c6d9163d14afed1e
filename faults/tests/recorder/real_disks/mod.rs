//! Whatever a power cut leaves on a real file system, the disk model must produce too.
//!
//! `POWER_CUTS` sets the number of cuts on each file system, and `POWER_CUTS_SEED` the first seed.

mod image;

use std::{
    fs::{self, File},
    os::fd::AsRawFd,
    path::Path,
};

use fastrand::Rng;
use image::{Blank, FileSystem, Mounted};
use libc::{O_APPEND, O_CREAT, O_DSYNC, O_TRUNC};
use libtest_mimic::{Completion, Trial};
use sessionproof_faults::{CrashState, Crashes, DiskModel, Recording};

use crate::rig::Rig;

const CUTS_BY_DEFAULT: u64 = 60;
const SAMPLES: usize = 200_000;

pub fn trials() -> impl Iterator<Item = Trial> {
    let models = [
        (FileSystem::Ext4, &[DiskModel::Ext4, DiskModel::Posix][..]),
        (FileSystem::Xfs, &[DiskModel::Posix][..]),
    ];
    models.into_iter().map(|(kind, models)| {
        let name = format!("real_disks::the_model_has_every_outcome_of_{kind:?}").to_lowercase();
        Trial::ignorable_test(name, move || {
            // The thread's mounts are its own.
            let checked =
                std::thread::spawn(move || Blank::new(kind).map(|it| check(kind, &it, models)));
            Ok(checked
                .join()
                .unwrap()
                .map_or_else(Completion::ignored_with, |()| Completion::Completed))
        })
    })
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().expect(name))
}

fn check(kind: FileSystem, blank: &Blank, models: &[DiskModel]) {
    let wanted = setting("POWER_CUTS").unwrap_or(CUTS_BY_DEFAULT);
    let (mut cuts, mut lossy, mut partial, mut lacking) = (0, 0, 0, Vec::new());
    let reader = Rig::new();
    for seed in setting("POWER_CUTS_SEED").unwrap_or(1).. {
        play(&blank.mount(), &mut Rng::with_seed(seed), |disk, recording, done| {
            let recovered = disk.after_power_cut();
            reader.recorder.begin(recovered.root.join("store")).unwrap();
            let real = reader.recorder.snapshot().unwrap().after_process_crash(0);
            let end = recording.end();
            let extremes =
                [recording.after_process_crash(end), recording.after_power_loss(end, models[0])];
            let [whole, bare] = extremes.map(|it| it.content_hash() == real.content_hash());
            cuts += 1;
            lossy += u64::from(!whole);
            partial += u64::from(!whole && !bare);
            for model in models.iter().filter(|model| !produces(recording, **model, &real)) {
                lacking.push(format!(
                    "seed {seed}, {model}: {done:?}\n{recording:#?}\n{}",
                    describe(&real)
                ));
            }
        });
        if cuts >= wanted {
            break;
        }
    }
    eprintln!(
        "{kind:?}: {cuts} power cuts; {lossy} lost something, and {partial} of those kept some unsynced work"
    );
    assert!(
        lacking.is_empty(),
        "{} outcomes are not in the model:\n{}",
        lacking.len(),
        lacking.join("\n")
    );
    assert!(partial > 0, "no cut fell between keeping all and losing all, so they show little");
}

fn produces(recording: &Recording, model: DiskModel, real: &CrashState) -> bool {
    let crashes = Crashes::power(model).samples(SAMPLES).starting_at(recording.end());
    // One seed gives up once its samples repeat themselves, and may miss a rare state.
    (0..8)
        .flat_map(|seed| recording.states(crashes.seed(seed)))
        .any(|it| it.content_hash() == real.content_hash())
}

/// Runs a few random calls, and hands over the disk at several moments.
fn play(disk: &Mounted, rng: &mut Rng, mut cut: impl FnMut(&Mounted, &Recording, &[String])) {
    let store = disk.root.join("store");
    fs::create_dir_all(store.join("d")).unwrap();
    for (name, len) in NAMES.iter().zip([5000, 300, 8192]) {
        fs::write(store.join(name), ".".repeat(len)).unwrap();
    }
    let mut rig = Rig::new();
    rig.run(&[&format!("cd {}", store.display()), "sh sync -f ."]);
    rig.create(0, "a", 0);
    rig.create(1, "b", O_APPEND);
    rig.recorder.begin(&store).unwrap();
    let mut done = Vec::new();
    let mut cut = |rig: &Rig, done: &[String]| cut(disk, &rig.recorder.snapshot().unwrap(), done);
    for letter in ('A'..).take(rng.usize(2..8)) {
        for line in calls(rng, letter) {
            rig.ask(&line);
            done.push(line.chars().take(24).collect());
        }
        // The kernel may do either of these at any moment.
        match rng.u8(0..12) {
            0 => done.push(write_back(&store)),
            1 => done.push(commit_journal(&disk.root)),
            2 => cut(&rig, &done),
            _ => {}
        }
    }
    cut(&rig, &done);
    let mut background = [write_back, commit_journal];
    rng.shuffle(&mut background);
    for work in background {
        done.push(work(&disk.root));
        cut(&rig, &done);
    }
}

const NAMES: [&str; 6] = ["a", "b", "d/c", "e", "d/f", "g/h"];

fn calls(rng: &mut Rng, letter: char) -> Vec<String> {
    let [name, other] =
        [(); 2].map(|()| NAMES[rng.usize(0..NAMES.len()).min(rng.usize(0..NAMES.len()))]);
    let (slot, at, len) =
        (rng.usize(0..2), rng.usize(0..9000), rng.usize(1..5000) >> rng.usize(0..4) | 1);
    let text = letter.to_string().repeat(len);
    let flags = O_CREAT | [0, O_APPEND, O_TRUNC, O_DSYNC][rng.usize(0..4)];
    let sync = ["fsync", "fdatasync"][rng.usize(0..2)];
    let lines = match rng.u8(0..24) {
        0..3 => format!("open {slot} {name} {flags};write {slot} {text}"),
        3..5 => format!("write {slot} {text}"),
        5..7 => format!("pwrite {slot} {text} {at}"),
        7 => format!("pwritev2 {slot} {text} {at} {}", libc::RWF_DSYNC),
        8..10 => format!("ftruncate {slot} {}", at >> rng.usize(0..6)),
        10 => format!("fallocate {slot} {} {at} {len}", [0, 3][rng.usize(0..2)]),
        11..14 => format!("{sync} {name}"),
        14 => format!("{sync} {}", [".", "d", "g"][rng.usize(0..3)]),
        15 => format!("rename {name} {other}"),
        16 => format!("rename {name} {other};{sync} {other}"),
        17 => format!("link {name} {other}"),
        18 => format!("unlink {name}"),
        19 => "mkdir g".to_owned(),
        20 => [format!("chmod {name} 384"), format!("setxattr {name} {letter}")][slot].clone(),
        21 | 22 => format!("poke {slot} {text} {} {}", at / 4, rng.u8(0..2)),
        _ => format!(
            "open 2 ../{letter} {O_CREAT};write 2 head;{sync} ../{letter};write 2 {text};rename ../{letter} {name}"
        ),
    };
    lines.split(';').map(str::to_owned).collect()
}

/// Writes the dirty pages of every file, and commits no journal.
fn write_back(folder: &Path) -> String {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        if entry.file_type().unwrap().is_dir() {
            write_back(&entry.path());
        } else {
            let file = File::open(entry.path()).unwrap();
            let flags = libc::SYNC_FILE_RANGE_WRITE | libc::SYNC_FILE_RANGE_WAIT_AFTER;
            // SAFETY: takes no pointer.
            assert_eq!(unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, flags) }, 0);
        }
    }
    "(write-back)".to_owned()
}

/// Commits the journal, as another program's sync does.
fn commit_journal(root: &Path) -> String {
    tempfile::NamedTempFile::new_in(root).unwrap().as_file().sync_all().unwrap();
    "(journal commit)".to_owned()
}

/// Each file as runs of one byte.
fn describe(state: &CrashState) -> String {
    let runs = |bytes: Vec<u8>| {
        let run = |run: &[u8]| format!("{:?}×{} ", run[0] as char, run.len());
        bytes.chunk_by(u8::eq).map(run).collect::<String>()
    };
    let line = |path: &Path| {
        format!("  {}: {}\n", path.display(), state.read(path).map(runs).unwrap_or_default())
    };
    state.paths().map(line).collect()
}
