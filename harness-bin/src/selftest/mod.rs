//! `sessionproof selftest`: shows that each rule can fail, on subjects with one known defect.

mod causes;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sessionproof::cli::{cores, try_map};
use sessionproof::report::{Outcome, RuleResult, SkipReason};
use sessionproof::{Suite, rules};
use sessionproof_broken::{CORPUS, Defect, Specimen, defects};
use tempfile::NamedTempFile;

use crate::backends::{self, Server};
use crate::{COULD_NOT_RUN, output};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only defects and rules whose name contains this text; repeatable
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Repeat the generated histories and crash states of an earlier run [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// List the defects and the rules that must catch them, and run nothing
    #[arg(long)]
    list: bool,
    /// Also print each failure that was due
    #[arg(long, conflicts_with = "list")]
    show: bool,
    /// Instead run every rule on each defect, count its causes, and write its report to this folder
    #[arg(long, value_name = "DIR", conflicts_with_all = ["list", "show"])]
    causes: Option<PathBuf>,
}

impl Arguments {
    fn selects(&self, name: &str) -> bool {
        self.filter.is_empty() || self.filter.iter().any(|text| name.contains(text))
    }
}

/// One rule on a defect, where it must fail, or on that defect's sound base, where it must pass.
#[derive(Clone, Copy)]
struct Trial {
    defect: &'static Defect,
    rule: &'static str,
    on_base: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Judgement {
    AsDue,
    NotMeasured,
    Wrong(&'static str),
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let trials = trials(arguments);
    let idle: Vec<_> = rules()
        .iter()
        .map(|rule| rule.id.as_str())
        .filter(|id| arguments.selects(id) && trials.iter().all(|trial| trial.rule != *id))
        .collect();
    ensure!(!trials.is_empty() || !idle.is_empty(), "no defect or rule matches the filters");
    if arguments.list {
        output::print(listing(&trials))?;
        return Ok(0);
    }
    sessionproof::clean_up_on_interrupt();
    let seed = arguments.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    let corpus = file_with(CORPUS)?;
    if let Some(folder) = &arguments.causes {
        return causes::count(&planted(&trials), seed, corpus.path(), folder).map(|()| 0);
    }
    // A known failure is neither shrunk nor explained, which only `--show` has a use for.
    let known = file_with(if arguments.show { "" } else { "*" })?;
    let mut findings = Vec::new();
    for (trial, result) in trials.iter().zip(run_all(&trials, seed, corpus.path(), known.path())?) {
        let finding = trial.judge(&result);
        if finding != Judgement::AsDue || (arguments.show && !trial.on_base) {
            output::print(trial.describe(finding, &result))?;
        }
        findings.push(finding);
    }
    idle.iter().try_for_each(|id| output::print(format!("IDLE  {id} is named for no defect\n")))?;
    let (status, verdict) =
        if !idle.is_empty() || findings.iter().any(|it| matches!(it, Judgement::Wrong(_))) {
            (1, "The self-test failed")
        } else if findings.contains(&Judgement::NotMeasured) {
            (COULD_NOT_RUN, "The self-test could not run in full")
        } else {
            (0, "The self-test passed")
        };
    output::print(format!("{}{verdict} (seed {seed}).\n", tally(&trials, &findings, idle.len())))?;
    Ok(status)
}

fn file_with(text: &str) -> Result<NamedTempFile> {
    let mut file = NamedTempFile::new().context("cannot make a temporary file")?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}

fn trials(arguments: &Arguments) -> Vec<Trial> {
    let mut trials = Vec::new();
    let mut controls = BTreeSet::new();
    for defect in defects() {
        let is_named = arguments.selects(defect.broken.name());
        for rule in defect.rules.iter().filter(|rule| is_named || arguments.selects(rule)) {
            trials.push(Trial { defect, rule, on_base: false });
            if controls.insert((defect.sound.name(), rule)) {
                trials.push(Trial { defect, rule, on_base: true });
            }
        }
    }
    trials
}

fn planted(trials: &[Trial]) -> Vec<&'static Defect> {
    let mut defects: Vec<_> = trials.iter().map(|it| it.defect).collect();
    defects.dedup_by(|a, b| std::ptr::eq(*a, *b));
    defects
}

fn listing(trials: &[Trial]) -> String {
    let paragraph = |Defect { broken, description, rules, .. }: &Defect| {
        format!("{}: {description}\n    caught by {}\n", broken.name(), rules.join(", "))
    };
    planted(trials).into_iter().map(paragraph).collect()
}

fn suite_for(specimen: &Specimen, seed: u64, corpus: &Path) -> Result<Suite> {
    let serving = |name| backends::serving(name, &Server::default());
    let mut suite = specimen.suite(&serving(specimen.name())?);
    for release in specimen.earlier_releases() {
        let command = serving(release.name())?;
        suite = match release.agent(command.get_program().as_ref()) {
            Some(program) => suite.upgrade_from_agent(program),
            None => suite.upgrade_from(&command),
        };
    }
    Ok(suite.seed(seed).corpus(corpus))
}

fn needs_a_thorough_run(id: &str) -> bool {
    rules().iter().any(|rule| rule.id == id && rule.needs.iter().any(|need| need == "thorough"))
}

/// The results, in the order of the trials.
fn run_all(trials: &[Trial], seed: u64, corpus: &Path, known: &Path) -> Result<Vec<RuleResult>> {
    let bar = output::progress_bar("trials")?;
    bar.set_length(trials.len() as u64);
    // From the end, where the crash rules are, so that short trials fill the gaps.
    let results = try_map(trials.iter().rev(), cores() * 2, |trial| {
        trial.run(seed, corpus, known).inspect(|_| bar.inc(1))
    });
    bar.finish_and_clear();
    Ok(results?.into_iter().rev().collect())
}

fn tally(trials: &[Trial], findings: &[Judgement], idle: usize) -> String {
    let count = |on_base: bool, name: fn(&Trial) -> String| {
        let own = trials.iter().zip(findings).filter(|(trial, _)| trial.on_base == on_base);
        let all: BTreeSet<_> = own.clone().map(|(trial, _)| name(trial)).collect();
        let failed = own.filter(|(_, finding)| **finding != Judgement::AsDue);
        let failed: BTreeSet<_> = failed.map(|(trial, _)| name(trial)).collect();
        (all.len() - failed.len(), all.len())
    };
    let (caught, planted) = count(false, |it| it.specimen().name().into());
    let (proven, named) = count(false, |it| it.rule.into());
    let (passed, bases) = count(true, |it| it.specimen().name().into());
    format!(
        "defects caught: {caught} of {planted}\n\
         rules that caught each of their defects: {proven} of {}\n\
         sound bases that passed those rules: {passed} of {bases}\n",
        named + idle
    )
}

impl Trial {
    fn specimen(&self) -> &'static Specimen {
        if self.on_base { &self.defect.sound } else { &self.defect.broken }
    }

    /// `known` lists the failures that are due of a defect.
    fn run(&self, seed: u64, corpus: &Path, known: &Path) -> Result<RuleResult> {
        let name = self.specimen().name();
        let suite = suite_for(self.specimen(), seed, corpus)?;
        let suite = if self.on_base { suite } else { suite.known_failures(known) };
        let report = suite.rule(self.rule).thorough(needs_a_thorough_run(self.rule)).run();
        let report = report.with_context(|| format!("{name}::{}", self.rule))?;
        report.backends.into_iter().flat_map(|it| it.results).next().context("no rule ran")
    }

    fn judge(&self, result: &RuleResult) -> Judgement {
        match (result.outcome, self.on_base) {
            (Outcome::Skip, _) if result.skip_reason.is_some_and(SkipReason::is_not_measured) => {
                Judgement::NotMeasured
            }
            (Outcome::Skip, _) => Judgement::Wrong("SKIPPED"),
            (Outcome::Pass, true) => Judgement::AsDue,
            (_, true) => Judgement::Wrong("ACCUSED"),
            (Outcome::Pass | Outcome::UnexpectedPass, false) => Judgement::Wrong("ESCAPED"),
            _ if got_no_answer(result) && !self.defect.gives_no_answer => {
                Judgement::Wrong("BROKE DOWN")
            }
            _ => Judgement::AsDue,
        }
    }

    fn describe(&self, finding: Judgement, result: &RuleResult) -> String {
        let word = match finding {
            Judgement::AsDue => "CAUGHT",
            Judgement::NotMeasured => "NOT MEASURED",
            Judgement::Wrong(word) => word,
        };
        let defect = if self.on_base { "none" } else { self.defect.description };
        let title = format!("{word}  {}::{}\nDefect: {defect}", self.specimen().name(), self.rule);
        format!("{}\n\n", format!("{title}\n\n{}", result.detail).trim_end())
    }
}

/// Any rule fails on a subject that panics or cannot be reached, which shows nothing about the rule.
fn got_no_answer(result: &RuleResult) -> bool {
    let last = result.evidence.as_ref().and_then(|evidence| evidence.history.last());
    last.is_some_and(|it| {
        it.outcome == "no answer" || (it.text == "connect" && it.number == Some(1))
    })
}

#[cfg(test)]
mod tests {
    use sessionproof::{Backend, Claims, Durability, Error, Place, SessionRepo, Suite};

    use super::*;

    fn finding(store: impl Backend + 'static, rule: &'static str, on_base: bool) -> Judgement {
        let report = Suite::new().backend(store).rule(rule).run().unwrap();
        Trial { defect: &defects()[0], rule, on_base }.judge(&report.backends[0].results[0])
    }

    #[test]
    fn only_a_failure_on_a_defect_and_a_pass_on_a_base_are_as_due() {
        let store = || backends::named("broken/open-creates", &Server::default()).unwrap();
        assert_eq!(finding(store(), "lifecycle.open-missing", false), Judgement::AsDue);
        assert_eq!(finding(store(), "lifecycle.open-missing", true), Judgement::Wrong("ACCUSED"));
        assert_eq!(finding(store(), "log.order", true), Judgement::AsDue);
        assert_eq!(finding(store(), "log.order", false), Judgement::Wrong("ESCAPED"));
        assert_eq!(finding(store(), "tail.torn", false), Judgement::Wrong("SKIPPED"));
        assert_eq!(finding(store(), "restart.new-process", false), Judgement::NotMeasured);
    }

    #[test]
    fn a_defect_that_passes_escapes_though_its_failure_was_listed() {
        let (corpus, known) = (file_with(CORPUS).unwrap(), file_with("*").unwrap());
        let defect = defects().iter().find(|it| it.broken.name() == "broken/open-creates").unwrap();
        let trial = Trial { defect, rule: "log.order", on_base: false };
        let result = trial.run(1, corpus.path(), known.path()).unwrap();
        assert_eq!(trial.judge(&result), Judgement::Wrong("ESCAPED"));
    }

    #[test]
    fn a_store_that_panics_or_cannot_be_reached_is_no_catch() {
        struct Unreachable(fn() -> Error);
        impl Backend for Unreachable {
            fn name(&self) -> String {
                "unreachable".into()
            }

            fn claims(&self) -> Claims {
                Claims::new(Durability::None)
            }

            fn connect(&self, _: &Place) -> sessionproof::Result<Box<dyn SessionRepo>> {
                Err(self.0())
            }
        }
        for store in [Unreachable(|| Error::io("no route")), Unreachable(|| panic!("a bug"))] {
            assert_eq!(finding(store, "log.order", false), Judgement::Wrong("BROKE DOWN"));
        }
    }
}
