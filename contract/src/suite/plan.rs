//! Which rule runs on which subject, and the report of their results.

use std::sync::Arc;

use super::Suite;
use super::coverage::{Coverage, Standing};
use super::files::read_text;
use super::job::{Finished, Job};
use super::known_failures::KnownFailures;
use super::subject::Subject;
use crate::report::{BackendReport, Report, RuleResult, Selection};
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
    /// What the selection leaves out. A claim is judged against these too.
    unselected: Vec<Job>,
    pub known_failures: KnownFailures,
    /// What fails the run, whatever the rules find.
    pub problems: Vec<String>,
}

impl Plan {
    pub fn new(suite: Suite) -> Result<Self, String> {
        let registry = registry(&suite)?;
        suite.releases.fit(&suite.sources)?;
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
        if subjects.is_empty() {
            return Err("no store was given".to_owned());
        }
        let names = names(&subjects);
        let problems = known_failures.unmatched(&registry, &names);
        let registry: Vec<_> = registry.into_iter().map(Arc::new).collect();
        let mut all = Vec::new();
        for (position, subject) in subjects.iter().enumerate() {
            for rule in registry.iter().filter(|rule| subject.covers(rule)) {
                let skip = subject.skip_reason(rule);
                all.push(Job { subject: position, rule: rule.clone(), skip });
            }
        }
        let is_idle = |text: &&String| !all.iter().any(|job| job.rule.id.contains(*text));
        if let Some(text) = suite.filters.iter().find(is_idle) {
            return Err(format!("no rule matches the filter `{}`", shortened(text, 80)));
        }
        let (jobs, unselected): (Vec<_>, _) =
            all.into_iter().partition(|job| suite.selects(&job.rule));
        if jobs.is_empty() {
            return Err("no rule matches the filters".to_owned());
        }
        Ok(Self { suite, subjects, names, jobs, unselected, known_failures, problems })
    }

    /// `results` holds the jobs that count as run, each with its position in `self.jobs`.
    fn coverage(&self, subject: usize, results: &[(usize, &RuleResult)]) -> Coverage<'_> {
        let all = self.jobs.iter().chain(&self.unselected).enumerate();
        let standings = all.filter(|(_, job)| job.subject == subject).map(|(position, job)| {
            let result = results.iter().find(|(at, _)| *at == position).map(|(_, it)| *it);
            Standing {
                rule: &job.rule,
                left_out: result.is_none(),
                result: result.cloned().unwrap_or_else(|| job.foreseen(self)),
            }
        });
        Coverage { subject: &*self.subjects[subject], standings: standings.collect() }
    }

    /// A complaint for each requirement that these results leave unmet.
    pub fn unmet(&self, results: &[(usize, &RuleResult)]) -> Vec<String> {
        let of_subject = |(position, name): (usize, &String)| {
            let coverage = self.coverage(position, results);
            self.suite.required.iter().filter_map(|it| coverage.unmet(name, it)).collect::<Vec<_>>()
        };
        self.names.iter().enumerate().flat_map(of_subject).collect()
    }

    /// `finished` holds the jobs that were run, each with its position in `self.jobs`.
    pub fn report(&self, mut finished: Vec<(usize, Finished)>) -> Report {
        finished.sort_by_key(|(position, _)| *position);
        let results: Vec<_> = finished.iter().map(|(job, it)| (*job, &it.result)).collect();
        let mut backends = Vec::new();
        for (position, (subject, name)) in self.subjects.iter().zip(&self.names).enumerate() {
            let own = finished.iter().filter(|(job, _)| self.jobs[*job].subject == position);
            let coverage = self.coverage(position, &results);
            backends.push(BackendReport {
                name: name.clone(),
                crash_states: own.clone().map(|(_, it)| it.crash_states).sum(),
                durability: coverage.durability(),
                unmeasured: coverage.unmeasured(),
                unmeasured_durability: coverage.unmeasured_durability(),
                notes: all_printable(&subject.finish()),
                results: own.map(|(_, it)| it.result.clone()).collect(),
            });
        }
        let Suite { filters, exact_ids, level, settings, .. } = &self.suite;
        let selection = Selection {
            filters: all_printable(filters),
            rules: all_printable(exact_ids),
            level: *level,
            thorough: settings.thorough,
        };
        let problems = all_printable(&[self.problems.clone(), self.unmet(&results)].concat());
        Report { schema: 1, seed: settings.seed, selection, backends, problems }
    }
}

fn all_printable(texts: &[String]) -> Vec<String> {
    texts.iter().map(|text| printable(text)).collect()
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
