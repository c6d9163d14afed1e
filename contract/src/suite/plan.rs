//! Which rule runs on which subject, and the report of their results.

use std::sync::Arc;

use super::Suite;
use super::coverage::Coverage;
use super::files::read_text;
use super::job::{Finished, Job};
use super::known_failures::KnownFailures;
use super::subject::Subject;
use crate::report::{BackendReport, Report};
use crate::spec::{self, needs};
use crate::text::{printable, shortened};
use crate::{Rule, rules};

pub(super) struct Plan {
    pub suite: Suite,
    pub subjects: Vec<Arc<dyn Subject>>,
    /// Distinct, and fit to print.
    pub names: Vec<String>,
    /// By subject, and then in the order of the specification.
    pub jobs: Vec<Job>,
    pub known_failures: KnownFailures,
    /// What fails the run, whatever the rules find.
    pub problems: Vec<String>,
}

impl Plan {
    pub fn new(suite: Suite) -> Result<Self, String> {
        let registry = registry(&suite)?;
        let known_failures = KnownFailures::read(&suite.known_failures)?;
        suite.settings.corpora.iter().try_for_each(|file| rules::validate_corpus(file))?;
        let subjects: Vec<_> =
            suite.sources.iter().map(|it| it.open(&suite)).collect::<Result<_, _>>()?;
        let is_claim =
            |name: &String| needs::is_claim(name) || registry.iter().any(|it| it.has_need(name));
        if let Some(name) = suite.required.iter().find(|name| !is_claim(name)) {
            return Err(format!(
                "cannot require `{name}`: it is neither a capability nor a durability level"
            ));
        }
        let problems = known_failures.unmatched(registry.iter().map(|rule| rule.id.as_str()));
        let selected: Vec<_> =
            registry.into_iter().filter(|it| suite.selects(it)).map(Arc::new).collect();
        let mut jobs = Vec::new();
        for (position, subject) in subjects.iter().enumerate() {
            for rule in selected.iter().filter(|rule| subject.covers(rule)) {
                jobs.push(Job {
                    subject: position,
                    rule: rule.clone(),
                    skip: subject.skip_reason(rule),
                });
            }
        }
        if jobs.is_empty() {
            let cause = if subjects.is_empty() {
                "no store was given"
            } else {
                "no rule matches the filters"
            };
            return Err(cause.to_owned());
        }
        Ok(Self { names: names(&subjects), suite, subjects, jobs, known_failures, problems })
    }

    /// `finished` holds the jobs that were run, each with its position in `self.jobs`.
    pub fn report(&self, mut finished: Vec<(usize, Finished)>) -> Report {
        finished.sort_by_key(|(position, _)| *position);
        let mut problems = self.problems.clone();
        let mut backends = Vec::new();
        for (position, (subject, name)) in self.subjects.iter().zip(&self.names).enumerate() {
            let own = finished.iter().filter(|(job, _)| self.jobs[*job].subject == position);
            let results =
                own.clone().map(|(job, it)| (&*self.jobs[*job].rule, &it.result)).collect();
            let coverage = Coverage { subject: &**subject, results };
            problems
                .extend(self.suite.required.iter().filter_map(|claim| coverage.unmet(name, claim)));
            backends.push(BackendReport {
                name: name.clone(),
                crash_states: own.clone().map(|(_, it)| it.crash_states).sum(),
                durability: coverage.durability(),
                unmeasured: coverage.unmeasured(),
                notes: subject.finish().iter().map(|note| printable(note)).collect(),
                results: own.map(|(_, it)| it.result.clone()).collect(),
            });
        }
        let problems = problems.iter().map(|problem| printable(problem)).collect();
        Report { schema: 1, seed: self.suite.settings.seed, backends, problems }
    }
}

impl Suite {
    fn selects(&self, rule: &Rule) -> bool {
        let named =
            self.exact_ids.contains(&rule.id) || self.filters.iter().any(|it| rule.id.contains(it));
        (named || (self.filters.is_empty() && self.exact_ids.is_empty()))
            && self.level.is_none_or(|level| level == rule.level)
    }
}

fn registry(suite: &Suite) -> Result<Vec<Rule>, String> {
    let mut registry = spec::rules().to_vec();
    for file in &suite.specs {
        spec::extend(&mut registry, &file.display().to_string(), &read_text(file)?)?;
    }
    match suite.exact_ids.iter().find(|id| registry.iter().all(|rule| rule.id != **id)) {
        Some(id) => Err(format!("there is no rule `{id}`")),
        None => Ok(registry),
    }
}

fn names(subjects: &[Arc<dyn Subject>]) -> Vec<String> {
    let plain: Vec<_> = subjects.iter().map(|it| printable(&shortened(&it.name(), 200))).collect();
    let distinct =
        |(at, name): (usize, &String)| match plain[..at].iter().filter(|it| *it == name).count() {
            0 => name.clone(),
            earlier => format!("{name}-{}", earlier + 1),
        };
    plain.iter().enumerate().map(distinct).collect()
}
