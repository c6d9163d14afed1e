//! JUnit XML: a suite for each store, and a case for each rule.

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use sessionproof::cli::escaped;
use sessionproof::report::{BackendReport, Outcome, Report, RuleResult};

use super::words;

const OWN_NAME: &str = "sessionproof";

// All text goes through `escaped`: the library drops control characters, and lets U+FFFE break the XML.
pub fn render(report: &Report) -> Result<String> {
    let mut junit = quick_junit::Report::new(OWN_NAME);
    junit.add_test_suites(problems(report));
    junit.add_test_suites(report.backends.iter().map(|backend| suite(backend, report)));
    Ok(junit.to_string()?)
}

/// Whatever fails the run outside a rule, so that a reader of this file alone sees it fail too.
fn problems(report: &Report) -> Option<TestSuite> {
    let no_verdict =
        (report.exit_status() == crate::COULD_NOT_RUN).then(|| words::run_verdict(report));
    let is_an_error =
        no_verdict.is_some() && report.backends.iter().any(|it| it.untraced.is_some());
    let kind = if is_an_error { NonSuccessKind::Error } else { NonSuccessKind::Failure };
    let mut suite = TestSuite::new(OWN_NAME);
    for (problem, number) in report.problems.iter().chain(&no_verdict).zip(1..) {
        let mut status = TestCaseStatus::non_success(kind);
        status.set_message(escaped(problem)).set_description(escaped(problem));
        let mut case = TestCase::new(format!("problem-{number}"), status);
        case.set_classname(OWN_NAME);
        suite.add_test_case(case);
    }
    (!suite.test_cases.is_empty()).then_some(suite)
}

fn suite(backend: &BackendReport, report: &Report) -> TestSuite {
    let name = escaped(&backend.name);
    let mut suite = TestSuite::new(&name);
    suite
        .add_property(("seed".to_owned(), report.seed.to_string()))
        .add_property(("verdict".to_owned(), words::run_verdict(report)))
        .add_properties(words::selection(report).map(|it| ("selection".to_owned(), escaped(&it))))
        .set_time(backend.results.iter().map(|result| result.duration).sum())
        .set_system_out(escaped(&backend.to_string()))
        .add_test_cases(backend.results.iter().map(|result| case(&name, result)));
    suite
}

fn case(backend: &str, result: &RuleResult) -> TestCase {
    let mut case = TestCase::new(escaped(&result.rule), status(result));
    case.set_classname(backend).set_time(result.duration);
    if result.intermittent {
        case.add_property(("intermittent", "true"));
    }
    if result.outcome == Outcome::Pass && !result.detail.is_empty() {
        case.set_system_out(escaped(&result.detail));
    }
    case
}

fn status(result: &RuleResult) -> TestCaseStatus {
    let RuleResult { summary, detail, source, level, outcome, .. } = result;
    let failure = || TestCaseStatus::non_success(NonSuccessKind::Failure);
    let (mut status, message) = match outcome {
        Outcome::Pass => return TestCaseStatus::success(),
        Outcome::Fail => (failure(), summary.clone()),
        Outcome::UnexpectedPass => (failure(), detail.clone()),
        Outcome::KnownFailure => (TestCaseStatus::skipped(), format!("known failure: {summary}")),
        _ => (TestCaseStatus::skipped(), detail.clone()),
    };
    status.set_message(escaped(&message));
    if let Some(reason) = result.skip_reason {
        status.set_type(reason.name());
    }
    if words::is_finding(result) {
        status.set_type(level.name());
        status.set_description(escaped(&format!("{source}\n{summary}\n\n{detail}")));
    }
    status
}
