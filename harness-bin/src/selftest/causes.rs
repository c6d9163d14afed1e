//! `selftest --causes`: how many causes one defect is reported as.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use sessionproof::cli::{cores, try_map};
use sessionproof::report::Report;
use sessionproof::{Suite, rules};
use sessionproof_broken::{Defect, Specimen};

use super::{needs_a_thorough_run, suite_for};
use crate::output;

/// Some defects make many rules wait this long.
const TIMEOUT: Duration = Duration::from_secs(10);

/// These take half of a run, so they run only on the defects that name them.
const AT_SCALE: [&str; 5] =
    ["log.large", "log.long", "log.many-commits", "payload.large", "age.deleted-leave-nothing"];

/// A base is sound only for the rules that its defects name. Those that it fails are left out.
pub(super) fn count(defects: &[&Defect], seed: u64, corpus: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let every_rule = |specimen: &Specimen| -> Result<Suite> {
        Ok(suite_for(specimen, seed, corpus)?.timeout(TIMEOUT).quick(true))
    };
    let bases = BTreeMap::from_iter(defects.iter().map(|it| (it.sound.name(), &it.sound)));
    let passed = BTreeMap::from_iter(try_map(bases.iter(), cores(), |(name, base)| {
        let others = rules().iter().map(|it| it.id.as_str()).filter(|id| !AT_SCALE.contains(id));
        anyhow::Ok((*name, unbroken(&others.fold(every_rule(base)?, Suite::rule).run()?)))
    })?);

    let counts = try_map(defects.iter(), cores() + 1, |defect| {
        let name = defect.broken.name();
        let suite = match defect.rules {
            [only] if needs_a_thorough_run(only) => {
                suite_for(&defect.broken, seed, corpus)?.thorough(true).rule(*only)
            }
            own => {
                let others = passed[defect.sound.name()].iter().map(String::as_str);
                others.chain(own.iter().copied()).fold(every_rule(&defect.broken)?, Suite::rule)
            }
        };
        let report = suite.run().context(name.to_owned())?;
        let file = folder.join(format!("{}.json", name.trim_start_matches("broken/")));
        fs::write(&file, serde_json::to_vec(&report)?).context(file.display().to_string())?;
        let causes = report.backends.iter().flat_map(|it| &it.causes);
        let ids: Vec<_> = causes.map(|it| it.id.as_str()).collect();
        output::print(format!("{name}: {}\n", ids.join(", ")))?;
        anyhow::Ok(ids.len())
    })?;
    let [one, few] = [1, 2].map(|most| counts.iter().filter(|it| (1..=most).contains(*it)).count());
    let all = counts.len();
    Ok(output::print(format!(
        "Of {all} defects, {one} gave one cause, and {few} at most two (seed {seed}).\n"
    ))?)
}

fn unbroken(report: &Report) -> Vec<String> {
    let results = report.backends.iter().flat_map(|it| &it.results);
    results.filter(|it| !it.outcome.is_broken()).map(|it| it.rule.clone()).collect()
}
