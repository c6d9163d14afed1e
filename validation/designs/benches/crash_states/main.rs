//! How fast crash states are judged, as ratios within one run.
//!
//! `cargo bench -p sessionproof-designs` needs Linux, two idle cores and `python3`.

mod bare;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sessionproof::{Adapter, Backend, Place, Suite};
use sessionproof_sqlite::Sqlite;

const ROUNDS: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(30);

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("serve") => Ok(sessionproof::serve(&Sqlite::new())?),
        Some("work") => bare::work(),
        _ => measure(),
    }
}

fn this_program(role: &str) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(role);
    Ok(command)
}

fn measure() -> Result<()> {
    let (serving, python) = (this_program("serve")?, python()?);
    let states = bare::states(1000)?;
    let (in_process, long_lived) = (Sqlite::new(), Adapter::start(&serving, TIMEOUT)?);
    let on = |backend: &dyn Backend| rate(states.iter(), |state| bare::check(backend, state));
    let a_process_each = || {
        rate(states.iter().step_by(2), |state| {
            bare::check(&Adapter::start(&serving, TIMEOUT)?, state)
        })
    };

    println!("Rates a second; of {ROUNDS} rounds, the one with the median ratio.");
    compare(
        3.0,
        ("checked in one process, as the engine does", &|| on(&in_process)),
        ("a process for each state", &a_process_each),
    )?;
    compare(
        3.0,
        ("checked by a long-lived adapter", &|| on(&long_lived)),
        ("a process for each state", &a_process_each),
    )?;
    compare(
        1.4,
        ("the engine on SQLite", &|| {
            engine(Suite::new().backend_served_by(Sqlite::new(), &serving))
        }),
        ("a bare loop on one thread", &|| on(&in_process)),
    )?;
    compare(
        10.0,
        ("the engine on a Python adapter", &|| engine(Suite::new().adapter(&python))),
        ("starting and connecting it", &|| rate(0..30, |_| start_and_connect(&python))),
    )
}

/// The interpreter itself, since a version manager's shim would slow each start and flatter the ratio.
fn python() -> Result<Command> {
    let found =
        Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output()?;
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut command = Command::new(String::from_utf8(found.stdout)?.trim());
    command
        .arg(here.join("benches/crash_states/adapter.py"))
        .env("PYTHONPATH", here.join("../../kits/python"));
    Ok(command)
}

fn start_and_connect(command: &Command) -> Result<()> {
    let folder = tempfile::tempdir_in("/dev/shm")?;
    Ok(Adapter::start(command, TIMEOUT)?.connect(&Place::new(folder.path(), "")).map(drop)?)
}

/// Distinct states a second, with start-up, recording and enumeration counted in the time.
fn engine(suite: Suite) -> Result<f64> {
    let started = Instant::now();
    let report = suite.rule("power.commit").thorough(true).run()?;
    ensure!(report.conforms(), "{report}");
    Ok(report.backends[0].crash_states as f64 / started.elapsed().as_secs_f64())
}

fn rate<T>(items: impl ExactSizeIterator<Item = T>, work: impl Fn(T) -> Result<()>) -> Result<f64> {
    let (count, started) = (items.len(), Instant::now());
    items.into_iter().try_for_each(work)?;
    Ok(count as f64 / started.elapsed().as_secs_f64())
}

type Rate<'a> = (&'a str, &'a dyn Fn() -> Result<f64>);

fn compare(target: f64, (fast_name, fast): Rate, (slow_name, slow): Rate) -> Result<()> {
    let mut rounds = (0..ROUNDS).map(|_| Ok((fast()?, slow()?))).collect::<Result<Vec<_>>>()?;
    rounds.sort_by(|one, other| (one.0 / one.1).total_cmp(&(other.0 / other.1)));
    let (fast, slow) = rounds[ROUNDS / 2];
    println!(
        "{:5.1}x (target {target}x)  {fast_name}: {fast:.0}; {slow_name}: {slow:.0}",
        fast / slow
    );
    Ok(())
}
