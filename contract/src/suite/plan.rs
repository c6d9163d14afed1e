//! Which rule runs on which subject, and the report of their results.

use std::sync::{Arc, OnceLock};

use super::files::read_text;
use super::job::{Finished, Job};
use super::known_failures::KnownFailures;
use super::open::open;
use super::subject::Subject;
use super::{Suite, selection};
use crate::report::{BackendReport, DurabilityReport, Report, RuleResult, Selection, Standing};
use crate::spec::{self, needs};
use crate::text::{distinct, printable, shortened};
use crate::{Rule, rules};

pub(super) struct Plan {
    pub suite: Suite,
    pub subjects: Vec<Arc<dyn Subject>>,
    /// Distinct, and fit to print.
    pub names: Vec<String>,
    /// By subject, and then in the order of the specification.
    pub jobs: Vec<Job>,
    /// What the selection leaves out. A claim is judged against these too.
    unselected: Vec<Job>,
    pub known_failures: KnownFailures,
    /// What fails the run, whatever the rules find.
    pub problems: Vec<String>,
    /// For each subject, once a rule has met an error: whether even the plainest use fails.
    pub out_of_order: Vec<OnceLock<bool>>,
}

impl Plan {
    pub fn new(suite: Suite) -> Result<Self, String> {
        // First, since they may have filled the folder in memory.
        crate::harness::sweep_dead_runs();
        let mut registry = registry(&suite)?;
        suite.releases.fit(&suite.sources)?;
        let known_failures = KnownFailures::read(&suite.known_failures)?;
        suite.settings.corpora.iter().try_for_each(|file| rules::validate_corpus(file))?;
        let subjects: Vec<_> =
            suite.sources.iter().map(|it| open(it, &suite)).collect::<Result<_, _>>()?;
        check_requirements(&suite.selection.required, &registry)?;
        if subjects.is_empty() {
            return Err("no store was given".to_owned());
        }
        let names =
            distinct(subjects.iter().map(|it| printable(&shortened(&it.name(), 200))).collect());
        let shared: Vec<_> = registry.iter().cloned().map(Arc::new).collect();
        let mut all = Vec::new();
        for (position, subject) in subjects.iter().enumerate() {
            let own = subject.own_rules();
            if let Some(taken) = own.iter().find(|it| shared.iter().any(|rule| rule.id == it.id)) {
                return Err(format!("the id `{}` is that of a rule and of a scenario", taken.id));
            }
            registry.extend(own.iter().cloned());
            let covered = shared.iter().filter(|rule| subject.covers(rule)).cloned();
            for rule in covered.chain(own.into_iter().map(Arc::new)) {
                all.push(Job { subject: position, skip: subject.skip_reason(&rule), rule });
            }
        }
        if let Some(id) =
            suite.selection.rules.iter().find(|id| registry.iter().all(|rule| rule.id != **id))
        {
            return Err(format!("there is no rule `{id}`"));
        }
        let problems = known_failures.unmatched(&registry, &names);
        let (jobs, unselected) = selection::partition(&suite.selection, all)?;
        let out_of_order = subjects.iter().map(|_| OnceLock::new()).collect();
        Ok(Self {
            suite,
            subjects,
            names,
            jobs,
            unselected,
            known_failures,
            problems,
            out_of_order,
        })
    }

    /// The job's result as it stands before its rule runs.
    pub fn foreseen(&self, job: &Job) -> RuleResult {
        job.foreseen(&self.suite, &*self.subjects[job.subject])
    }

    /// `results` holds the jobs that count as run, each with its position in `self.jobs`.
    fn backend(&self, position: usize, results: &[(usize, &RuleResult)]) -> BackendReport {
        let subject = &self.subjects[position];
        let mut backend = BackendReport {
            name: self.names[position].clone(),
            claims: subject.declared(),
            crash_states: 0,
            durability: subject.durability().map(|(claimed, tested)| DurabilityReport {
                claimed,
                tested,
                held: None,
                failed: None,
                without_thorough: false,
            }),
            unmeasured: Vec::new(),
            unmeasured_durability: None,
            untraced: None,
            notes: Vec::new(),
            results: Vec::new(),
            causes: Vec::new(),
            left_out: Vec::new(),
            quick: self.suite.selection.quick,
        };
        let all = self.jobs.iter().chain(&self.unselected).enumerate();
        for (at, job) in all.filter(|(_, job)| job.subject == position) {
            match results.iter().find(|(own, _)| *own == at) {
                Some((_, result)) => backend.results.push((*result).clone()),
                None => backend.left_out.extend(Standing::left_out(&self.foreseen(job))),
            }
        }
        backend.sum_up();
        backend
    }

    /// A complaint for each requirement that these results leave unmet.
    pub fn unmet(&self, results: &[(usize, &RuleResult)]) -> Vec<String> {
        let unmet = |at| self.backend(at, results).unmet(&self.suite.selection.required);
        (0..self.subjects.len()).flat_map(unmet).collect()
    }

    /// `finished` holds the jobs that were run, each with its position in `self.jobs`.
    pub fn report(
        &self,
        finished: &[(usize, Finished)],
        notes: impl Fn(&dyn Subject) -> Vec<String>,
    ) -> Report {
        let results: Vec<_> = finished.iter().map(|(job, it)| (*job, &it.result)).collect();
        let backend = |position: usize| {
            let own = finished.iter().filter(|(job, _)| self.jobs[*job].subject == position);
            BackendReport {
                crash_states: own.map(|(_, it)| it.crash_states).sum(),
                notes: all_printable(&notes(&*self.subjects[position])),
                ..self.backend(position, &results)
            }
        };
        let backends: Vec<_> = (0..self.subjects.len()).map(backend).collect();
        let chosen = &self.suite.selection;
        let selection = Selection {
            filters: all_printable(&chosen.filters),
            rules: all_printable(&chosen.rules),
            skips: all_printable(&chosen.skips),
            ..chosen.clone()
        };
        let unmet = backends.iter().flat_map(|it| it.unmet(&chosen.required)).collect();
        let problems = all_printable(&[self.problems.clone(), unmet].concat());
        let seed = self.suite.settings.seed;
        Report { schema: 1, seed, selection, partial: false, backends, problems }
    }
}

pub(super) fn check_requirements(required: &[String], registry: &[Rule]) -> Result<(), String> {
    let is_claim =
        |name: &String| needs::is_claim(name) || registry.iter().any(|it| it.has_need(name));
    required.iter().find(|name| !is_claim(name)).map_or(Ok(()), |name| {
        Err(format!("cannot require `{name}`: it is neither a capability nor a durability level"))
    })
}

fn all_printable(texts: &[String]) -> Vec<String> {
    texts.iter().map(|text| printable(text)).collect()
}

fn registry(suite: &Suite) -> Result<Vec<Rule>, String> {
    let mut registry = spec::rules().to_vec();
    for file in &suite.specs {
        spec::extend(&mut registry, &file.display().to_string(), &read_text(file)?)?;
    }
    Ok(registry)
}
