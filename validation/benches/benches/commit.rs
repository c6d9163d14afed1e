//! A durable commit against the bare I/O that it needs, and against itself on a longer log.

use std::fs::File;
use std::io::Write as _;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use rusqlite::Connection;
use sessionproof::{Backend, Place};
use sessionproof_benches::{entry, median, payload};
use sessionproof_jsonl::Jsonl;
use sessionproof_sqlite::Sqlite;

const SHORT_LOG: usize = 10_000;
const LONG_LOG: usize = 10 * SHORT_LOG;
const COMMITS: usize = 1_200;

/// Makes one more commit, and gives the time that it took.
type Committer = Box<dyn FnMut() -> Result<Duration>>;

fn main() -> Result<()> {
    compare(&Jsonl::new(), "a bare write and sync", bare_append)?;
    compare(&Sqlite::new(), "a bare transaction", bare_transaction)
}

fn compare(
    backend: &dyn Backend,
    baseline: &str,
    bare: fn(&Path) -> Result<Committer>,
) -> Result<()> {
    let folder = || tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"));
    let folders = [folder()?, folder()?, folder()?];
    let mut committers = [
        bare(folders[0].path())?,
        store(backend, folders[1].path(), SHORT_LOG)?,
        store(backend, folders[2].path(), LONG_LOG)?,
    ];
    let mut micros = [const { Vec::new() }; 3];
    for round in 0..COMMITS {
        // Each takes its turn to go first.
        for side in (0..3).map(|turn| (round + turn) % 3) {
            micros[side].push(committers[side]()?.as_secs_f64() * 1e6);
        }
    }
    let [bare, short, long] = micros.map(median);
    println!("{}: median of {COMMITS} commits of 1 KB", backend.name());
    println!("  {bare:7.0} µs  {baseline}");
    println!(
        "  {short:7.0} µs  after {SHORT_LOG} entries: {:.2} times that (target: at most 1.3)",
        short / bare
    );
    println!(
        "  {long:7.0} µs  after {LONG_LOG} entries: {:.2} times that (target: at most 1.2)",
        long / short
    );
    Ok(())
}

fn store(backend: &dyn Backend, dir: &Path, mut length: usize) -> Result<Committer> {
    let payload = payload();
    let mut repo = backend.connect(&Place::new(dir, "bench"))?;
    repo.import("log", &Vec::from_iter((0..length).map(|position| entry(position, &payload))))?;
    Ok(Box::new(move || {
        let writes = [entry(length, &payload).into()];
        length += 1;
        timed(|| Ok(repo.commit("log", &writes).map(drop)?))
    }))
}

fn bare_append(dir: &Path) -> Result<Committer> {
    let line = payload() + "\n";
    let mut file = File::create(dir.join("log"))?;
    file.write_all(line.repeat(SHORT_LOG).as_bytes())?;
    file.sync_all()?;
    Ok(Box::new(move || {
        timed(|| Ok(file.write_all(line.as_bytes()).and_then(|()| file.sync_data())?))
    }))
}

/// One prepared insert into a table with no index, with the backend's journal and sync settings.
fn bare_transaction(dir: &Path) -> Result<Committer> {
    const INSERT: &str = "INSERT INTO log VALUES (?1)";
    let payload = payload();
    let db = Connection::open(dir.join("bare.db"))?;
    db.execute_batch(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE log (payload TEXT); BEGIN",
    )?;
    for _ in 0..SHORT_LOG {
        db.prepare_cached(INSERT)?.execute([&payload])?;
    }
    db.execute_batch("COMMIT")?;
    Ok(Box::new(move || timed(|| Ok(db.prepare_cached(INSERT)?.execute([&payload]).map(drop)?))))
}

fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let started = Instant::now();
    work().map(|()| started.elapsed())
}
