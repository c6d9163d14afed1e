//! Several JSON reports as one: the shards of a run are joined, and other stores stand side by side.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value as Json;

use super::files::read_text_within;
use super::plan::check_requirements;
use crate::report::{BackendReport, Report, Selection, Share, words};
use crate::secrets::change_strings;
use crate::spec;
use crate::text::{distinct, printable};

const LIMIT_MIB: u64 = 64;

/// One store, as far as its shards have been joined.
struct Part {
    backend: BackendReport,
    seed: u64,
    /// With no shard, and no requirement.
    selection: Selection,
    shards: Vec<Share>,
    required: Vec<String>,
}

/// The report that these files make together. The requirements are judged beside their own.
///
/// # Errors
/// If a file is no report, or shards do not belong together.
pub fn join_reports(files: &[PathBuf], required: &[String]) -> Result<Report, String> {
    check_requirements(required, spec::rules())?;
    let (mut parts, mut problems, mut partial) = (Vec::<Part>::new(), Vec::new(), false);
    for file in files {
        let Report { seed, mut selection, backends, problems: own, partial: is_cut, .. } =
            read(file).map_err(|cause| printable(&cause))?;
        let (shard, required) = (selection.shard.take(), std::mem::take(&mut selection.required));
        // Requirements are judged again, once the shards are together.
        let unmet: Vec<_> = backends.iter().flat_map(|it| it.unmet(&required)).collect();
        problems.extend(own.into_iter().filter(|it| !unmet.contains(it)));
        partial |= is_cut;
        for backend in backends {
            let (selection, required) = (selection.clone(), required.clone());
            let part = Part { backend, seed, selection, shards: Vec::from_iter(shard), required };
            match parts.iter_mut().find(|it| it.is_of_the_run_of(&part)) {
                Some(run) => run.add(part).map_err(|cause| {
                    printable(&format!("cannot join {}: {cause}", file.display()))
                })?,
                None => parts.push(part),
            }
        }
    }
    let first = parts.first().ok_or("the reports hold no store")?;
    let seed = first.seed;
    let is_alike = parts.iter().all(|it| it.selection == first.selection);
    let mut selection = if is_alike { first.selection.clone() } else { Selection::default() };
    selection.quick = parts.iter().any(|it| it.selection.quick);
    selection.required = required.to_vec();
    let names = distinct(parts.iter().map(|it| it.backend.name.clone()).collect());
    let mut backends = Vec::new();
    for (mut part, name) in parts.into_iter().zip(names) {
        part.backend.sum_up();
        let missing = part.missing_shares();
        partial |= missing.is_some();
        let chosen = words::chosen(&part.selection).filter(|_| !is_alike);
        let notes = &mut part.backend.notes;
        notes.extend(missing.into_iter().chain(chosen.map(|rules| format!("selected: {rules}"))));
        notes.extend((part.seed != seed).then(|| format!("it ran with seed {}", part.seed)));
        part.backend.name = name;
        problems.extend(part.backend.unmet(&[part.required, required.to_vec()].concat()));
        backends.push(part.backend);
    }
    let mut seen = BTreeSet::new();
    problems.retain(|problem| seen.insert(problem.clone()));
    Ok(Report { schema: 1, seed, selection, partial, backends, problems })
}

impl Part {
    fn is_of_the_run_of(&self, other: &Self) -> bool {
        self.backend.name == other.backend.name
            && !self.shards.is_empty()
            && !other.shards.is_empty()
    }

    fn add(&mut self, other: Self) -> Result<(), String> {
        let (shard, name) = (other.shards[0], &other.backend.name);
        let tested = |it: &Self| (it.backend.durability.map(|it| it.tested), it.shards[0].of);
        if self.shards.contains(&shard) {
            return Err(format!("{shard} of {name} is given twice"));
        } else if self.selection != other.selection || tested(self) != tested(&other) {
            return Err(format!("its {shard} of {name} ran with other options than the rest"));
        } else if self.backend.claims != other.backend.claims {
            return Err(format!("in its {shard}, {name} makes other claims than in the rest"));
        }
        let BackendReport { results, left_out, notes, crash_states, .. } = &mut self.backend;
        if let Some(twice) = results.iter().find(|it| other.backend.result(&it.rule).is_some()) {
            return Err(format!("{} ran in two shards, as if from two versions", twice.rule));
        }
        left_out.retain(|it| other.backend.result(&it.rule).is_none());
        results.extend(other.backend.results);
        let position = |id: &str| spec::rules().iter().position(|rule| rule.id == id);
        results.sort_by_cached_key(|it| position(&it.rule).unwrap_or(usize::MAX));
        *crash_states = crash_states.saturating_add(other.backend.crash_states);
        let seed = (other.seed != self.seed).then(|| format!("{shard} had seed {}", other.seed));
        for note in other.backend.notes.into_iter().chain(seed) {
            notes.extend((!notes.contains(&note)).then_some(note));
        }
        self.shards.push(shard);
        self.required.extend(other.required);
        Ok(())
    }

    fn missing_shares(&self) -> Option<String> {
        let of = self.shards.first()?.of;
        let first =
            (1..=of).map(|number| Share { number, of }).find(|it| !self.shards.contains(it));
        Some(match of.checked_sub(self.shards.len() + 1)? {
            0 => format!("{} is missing", first?),
            more => format!("{} and {more} more are missing", first?),
        })
    }
}

fn read(file: &Path) -> Result<Report, String> {
    let not_one = |cause| format!("{} is not a JSON report: {cause}", file.display());
    let mut json: Json =
        serde_json::from_str(&read_text_within(file, LIMIT_MIB)?).map_err(not_one)?;
    if let Some(schema) = json.get("schema").filter(|it| **it != 1) {
        return Err(format!("{} has schema {schema}, and this release reads 1", file.display()));
    }
    // A report's text is fit to print, and a file may have been edited.
    change_strings(&mut json, printable);
    Report::deserialize(json).map_err(not_one)
}
