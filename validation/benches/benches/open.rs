//! The JSONL backend against pi's JSONL store, each opening a long session in its own format.
//!
//! Each sample is a new process, which times itself and prints its peak memory. That needs Linux.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use sessionproof::{Backend, Place};
use sessionproof_benches::{entry, median, payload};
use sessionproof_jsonl::Jsonl;

const ENTRIES: usize = 100_000;
const ROUNDS: usize = 5;
const PI_SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../third-party/pi-jsonl/open.mjs");

struct Sample {
    millis: f64,
    mebibytes: f64,
}

fn main() -> Result<()> {
    match &Vec::from_iter(env::args())[1..] {
        [task, dir, count, payload] => perform(task, dir, count.parse()?, payload),
        _ => compare(),
    }
}

fn compare() -> Result<()> {
    let folder = || tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"));
    let (ours, theirs, this_program) = (folder()?, folder()?, env::current_exe()?);
    let both = |task| -> Result<[Sample; 2]> {
        let pi = sample(Command::new("node").arg(PI_SCRIPT), task, theirs.path())
            .context("pi did not run; first `source validation/third-party/setup.sh` in bash")?;
        Ok([sample(&mut Command::new(&this_program), task, ours.path())?, pi])
    };
    both("fill")?;
    println!("{ENTRIES} entries of 1 KB, one a line; medians of {ROUNDS} processes");
    for (task, title) in
        [("open", "open (targets: at least 5 times, at most 0.25)"), ("read", "open and read all")]
    {
        let rounds: Vec<_> = (0..ROUNDS).map(|_| both(task)).collect::<Result<_>>()?;
        let [jsonl, pi] = [0, 1].map(|side| Sample {
            millis: median(rounds.iter().map(|round| round[side].millis)),
            mebibytes: median(rounds.iter().map(|round| round[side].mebibytes)),
        });
        println!("{title}");
        for (name, Sample { millis, mebibytes }) in [("jsonl", &jsonl), ("pi", &pi)] {
            println!("  {name:5} {millis:7.0} ms {mebibytes:5.0} MiB");
        }
        let (speed, memory) = (pi.millis / jsonl.millis, jsonl.mebibytes / pi.mebibytes);
        println!("  {speed:.1} times as fast, in {memory:.2} of the memory");
    }
    Ok(())
}

fn sample(command: &mut Command, task: &str, dir: &Path) -> Result<Sample> {
    command.arg(task).arg(dir).args([ENTRIES.to_string(), payload()]);
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "`{task}` ended with {}", output.status);
    let printed = String::from_utf8(output.stdout)?;
    let (millis, status) = printed.split_once('\n').context("no time was printed")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    let kibibytes: f64 = peak.context("no peak memory was printed")?.trim().parse()?;
    Ok(Sample { millis: millis.parse()?, mebibytes: kibibytes / 1024.0 })
}

/// What `open.mjs` does with pi.
fn perform(task: &str, dir: &str, count: usize, payload: &str) -> Result<()> {
    let started = Instant::now();
    let mut repo = Jsonl::new().connect(&Place::new(dir, "bench"))?;
    if task == "fill" {
        repo.import("log", &Vec::from_iter((0..count).map(|position| entry(position, payload))))?;
    }
    repo.open("log")?;
    let entries = (task == "read").then(|| repo.entries("log")).transpose()?;
    let millis = started.elapsed().as_secs_f64() * 1e3;
    ensure!(repo.totals("log")?.messages == count as u64, "entries are missing from the index");
    ensure!(entries.is_none_or(|entries| entries.len() == count), "entries were not read");
    print!("{millis}\n{}", fs::read_to_string("/proc/self/status")?);
    Ok(())
}
