//! A folder for each cause, fit to attach to a bug report.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use serde_json::json;
use sessionproof_faults::CrashState;

use super::Suite;
use super::source::Source;
use crate::Adapter;
use crate::report::Report;
use crate::report::causes::{Failure, Finding, findings};
use crate::secrets::{self, MaskedCommand};
use crate::text::{counted, distinct, printable};
use crate::wire::Launch;

const SCRIPT: &str = include_str!("replay.py");

pub(super) struct BugReports {
    folder: PathBuf,
    /// For each subject, the command of its adapter if it is a store.
    launches: Vec<Option<Launch>>,
    timeout: Duration,
}

impl BugReports {
    /// Finds a bad folder before the run, rather than after it.
    pub fn prepare(suite: &Suite) -> Result<Option<Self>, String> {
        let Some(folder) = suite.settings.bug_reports.clone() else { return Ok(None) };
        let first = fs::create_dir_all(&folder).and_then(|()| Ok(folder.read_dir()?.next()));
        if first.map_err(|cause| cannot_write(&folder, &cause))?.is_some() {
            return Err(cannot_write(&folder, &"it is not empty"));
        }
        let launch = |source: &Source| match source {
            Source::Backend(_, launch) => launch.clone(),
            Source::Adapter(launch) => Some(launch.clone()),
            Source::Host(..) | Source::HostAdapter(_) => None,
            #[cfg(feature = "agent")]
            Source::Agent(_) => None,
        };
        let launches = suite.sources.iter().map(launch).collect();
        Ok(Some(Self { folder, launches, timeout: suite.settings.timeout }))
    }

    /// Says in the report what was written, or why it could not be.
    pub fn write(&self, report: &mut Report) {
        let names = distinct(report.backends.iter().map(|it| file_name(&it.name)).collect());
        for ((backend, launch), name) in report.backends.iter_mut().zip(&self.launches).zip(names) {
            let found = findings(&backend.results);
            if found.is_empty() {
                continue;
            }
            let (parent, versions) = (self.folder.join(name), self.versions(launch.as_ref()));
            let written = found.iter().try_for_each(|finding| {
                let folder = parent.join(file_name(&finding.cause.id));
                write_one(&folder, &backend.name, finding, launch.as_ref(), &versions)
            });
            let count = counted(found.len(), "bug report");
            match written {
                Ok(()) => {
                    backend.notes.push(printable(&format!("{count} in {}", parent.display())))
                }
                Err(cause) => report.problems.push(printable(&cannot_write(&parent, &cause))),
            }
        }
    }

    fn versions(&self, launch: Option<&Launch>) -> String {
        let started =
            launch.map(|it| Adapter::launch(&it.diagnosing(), self.timeout, self.timeout));
        let told = started.into_iter().flatten().flat_map(|adapter| adapter.versions());
        let lines: String = told.map(|(name, version)| format!("{name} {version}\n")).collect();
        let (own, os, arch) =
            (env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH);
        printable(&format!("{lines}sessionproof {own}, on {os} {arch}"))
    }
}

fn write_one(
    folder: &Path,
    store: &str,
    finding: &Finding,
    launch: Option<&Launch>,
    versions: &str,
) -> io::Result<()> {
    let has_a_transcript =
        |it: &&Failure| it.evidence.is_some_and(|it| it.exhibits.transcript.is_some());
    let shown = finding.failures.iter().find(has_a_transcript).copied().unwrap_or(finding.shown());
    let exhibits = shown.evidence.map(|it| it.exhibits.clone()).unwrap_or_default();
    fs::create_dir_all(folder)?;
    let mut contents = Vec::new();
    // A mask would break a checksum, or change what the script shows.
    let mut holds_a_secret =
        exhibits.transcript.iter().flatten().any(|it| secrets::are_in(it.as_bytes()));
    if let Some(state) = &exhibits.crash {
        if write_unless_secret(state, &folder.join("crash"))? {
            contents.push("crash/ is the data folder, as the crash left it.");
        } else {
            holds_a_secret = true;
            contents.push("The data folder is left out, since it holds a secret.");
        }
    }
    if holds_a_secret {
        contents.push("There is no script, since it would need data that holds a secret.");
    } else if let Some((lines, launch)) = exhibits.transcript.zip(launch) {
        let MaskedCommand { words, put_back } = MaskedCommand::of(&launch.words());
        let command = json!({"command": words, "putBack": put_back});
        fs::write(folder.join("steps.jsonl"), format!("{command}\n{}\n", lines.join("\n")))?;
        fs::write(folder.join("replay.py"), SCRIPT)?;
        contents.push(match put_back.is_empty() {
            true => {
                "replay.py shows the fault, with the adapter and Python 3 alone. Run it from the \
                 folder that the adapter was started in, or give it the adapter's command."
            }
            false => {
                "replay.py shows the fault, with the adapter and Python 3 alone. Give it the \
                 adapter's command, since the secrets in it were not saved."
            }
        });
    } else {
        contents.push("There is no script, since only the harness can repeat this history.");
    }
    let at = finding.cause.location.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
    let paragraphs = [
        format!("{store}: {}{at}", finding.cause.title),
        format!("What is expected ({}): {}", shown.result.rule, shown.result.summary),
        shown.text(),
        finding.reach().unwrap_or_default(),
        format!("Versions:\n{versions}"),
        contents.join("\n"),
    ];
    let text: Vec<_> = paragraphs.into_iter().filter(|it| !it.is_empty()).collect();
    fs::write(folder.join("report.txt"), text.join("\n\n") + "\n")
}

/// Builds a crash state in a new folder, and says whether it could stay there.
fn write_unless_secret(state: &CrashState, folder: &Path) -> io::Result<bool> {
    fs::create_dir(folder)?;
    state.build(folder)?;
    for item in walkdir::WalkDir::new(folder).min_depth(1) {
        let item = item?;
        if secrets::are_in(item.file_name().as_encoded_bytes())
            || (item.file_type().is_file() && file_holds_a_secret(item.path())?)
        {
            return fs::remove_dir_all(folder).map(|()| false);
        }
    }
    Ok(true)
}

/// A piece at a time, since a store may make a sparse file of any size.
fn file_holds_a_secret(path: &Path) -> io::Result<bool> {
    const PIECE: u64 = 1 << 20;
    const OVERLAP: usize = 8 << 10;
    let (mut file, mut window) = (fs::File::open(path)?, Vec::new());
    while file.by_ref().take(PIECE).read_to_end(&mut window)? > 0 {
        if secrets::are_in(&window) {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(OVERLAP));
    }
    Ok(false)
}

/// A store chooses its own name, so none of it may mean anything in a path.
fn file_name(text: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let name: String = text.chars().take(80).map(plain).collect();
    if name.is_empty() { "store".to_owned() } else { name }
}

fn cannot_write(folder: &Path, cause: &dyn std::fmt::Display) -> String {
    format!("cannot write bug reports in {}: {cause}", folder.display())
}
