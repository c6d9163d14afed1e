//! The texts that the harness makes up, and the little that it reads into a program's own words.

use std::collections::HashSet;

use super::child::Output;

/// It holds what breaks a line, a JSON string or a narrow encoding, and can be an argument.
const AWKWARD: &str = "\"quoted\" 'too' back\\slash \\n \\u0041 %s\ttab\r\nline\n\n\
    {\"role\":\"user\",\"type\":\"message\"}\ndata: [DONE]\n\
    naïve e\u{301} 中文 \u{1f469}\u{200d}\u{1f4bb} \u{2028} \u{2029} \u{85} \u{c} \u{feff} <a>&amp;";
/// Together they pass the 64 KiB at which many line readers give up.
const LONG_LINES: usize = 1_200;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Prose {
    Plain,
    Awkward,
    /// The same, with a zero byte and an escape.
    Binary,
    Long,
}

impl Prose {
    /// A text that starts with the word. An unusual one ends with it too.
    pub fn around(self, word: &str) -> String {
        match self {
            Self::Plain => format!("{word} is one part of this session, in a few plain words."),
            Self::Awkward => format!("{word} {AWKWARD} {word}"),
            Self::Binary => format!("{word} {AWKWARD} \0 \u{1b} {word}"),
            Self::Long => {
                let line = |number| {
                    format!("{word} has this as line {number:04} of a long output, as builds do\n")
                };
                (1..=LONG_LINES).map(line).chain([word.to_owned()]).collect()
            }
        }
    }
}

const DOUBT: &[&str] = &[
    "may have",
    "may or",
    "may not",
    "might",
    "could have",
    "unknown",
    "not known",
    "unclear",
    "uncertain",
    "whether",
    "possibly",
    "partial",
];
const NEVER_RAN: &[&str] = &[
    "not run",
    "never run",
    "never ran",
    "not been run",
    "n't run",
    "not executed",
    "never executed",
    "not been executed",
    "n't executed",
    "not execute",
    "not started",
    "never started",
    "not start",
    "before it ran",
    "before it started",
    "before it could run",
    "before it could start",
    "before it could begin",
    "before it could execute",
    "before it could be run",
    "before it could be started",
    "before it could be executed",
    "before execution",
    "not performed",
    "no effect",
    "skipped",
];
/// With these, a denial is of finishing or of a second run.
const ABOUT_ITS_END: &[&str] = &[
    "to completion",
    "to the end",
    "to its end",
    "in full",
    " fully",
    "completely",
    "run again",
    "run it again",
    "executed again",
];
const CALLED_OFF: &[&str] = &["aborted", "cancelled", "canceled", "denied", "rejected"];
const UNDER_WAY: &[&str] = &["interrupt", "while", "during", "after", "crash", "killed"];

/// Whether the result of a call tells the model that it had no effect. A bare `aborted` does, unless
/// the program saw the call being stopped.
pub(super) fn says_it_never_ran(result: &str, was_watched: bool) -> bool {
    let result = result.to_lowercase();
    let has = |phrases: &[&str]| phrases.iter().any(|it| result.contains(it));
    !has(DOUBT)
        && ((has(NEVER_RAN) && !has(ABOUT_ITS_END))
            || (!was_watched && has(CALLED_OFF) && !has(UNDER_WAY)))
}

const TROUBLE: &[&str] = &[
    "warn",
    "error",
    "corrupt",
    "damage",
    "invalid",
    "malformed",
    "unreadable",
    "skip",
    "ignor",
    "drop",
    "lost",
    "fail",
    "cannot",
    "could not",
    "couldn't",
    "recover",
    "repair",
    "truncat",
    "torn",
    "not found",
    "new session",
    "no session",
    "no previous",
];

/// A line by which the program tells of trouble: one that an ordinary resume does not print. It must
/// be on standard error, and unlike those of a start, or else name a trouble.
pub(super) fn warning<'o>(output: &'o Output, start: &Output, resume: &Output) -> Option<&'o str> {
    let [of_a_start, usual] =
        [start, resume].map(|it| it.lines().map(gist).collect::<HashSet<_>>());
    let names_trouble = |line: &str| TROUBLE.iter().any(|it| gist(line).contains(it));
    let is_new = |line: &&str| !gist(line).is_empty() && !usual.contains(&gist(line));
    let mut on_stderr = output.stderr.lines().filter(is_new);
    (output.lines().filter(is_new).find(|line| names_trouble(line)))
        .or_else(|| on_stderr.find(|line| !of_a_start.contains(&gist(line))))
}

/// A line without the times, counts, paths and ids that change from run to run.
fn gist(line: &str) -> String {
    let words = line.split(|c: char| c.is_whitespace() || "\",:=".contains(c));
    let is_stable = |word: &&str| {
        word.contains(char::is_alphabetic)
            && !word.contains(|c: char| c.is_ascii_digit() || c == '/')
    };
    words.filter(is_stable).collect::<Vec<_>>().join(" ").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_result_that_denies_the_effect_says_that_it_never_ran() {
        for result in ["aborted", "The tool was not executed.", "Interrupted before it ran"] {
            assert!(says_it_never_ran(result, false), "{result}");
        }
        for result in [
            "No result provided",
            "[Tool execution was interrupted]",
            "Aborted; it may have run.",
            "It did not run to completion.",
            "Interrupted. It was not run again.",
        ] {
            assert!(!says_it_never_ran(result, false), "{result}");
        }
        assert!(!says_it_never_ran("Command aborted", true));
        assert!(!says_it_never_ran(
            "Command was cancelled by user before it could complete.",
            true
        ));
        assert!(says_it_never_ran("Cancelled before it could start.", true));
        assert!(says_it_never_ran("The command did not run.", true));
    }

    #[test]
    fn a_warning_is_a_line_that_an_ordinary_turn_lacks() {
        let printed =
            |stdout: &str, stderr: &str| Output { stdout: stdout.into(), stderr: stderr.into() };
        let start = printed("hello", "Welcome\nNew session 1a");
        let resume = printed("hello", "WARNING: no config in /a, after 3 ms");
        let warns = |stdout, stderr| warning(&printed(stdout, stderr), &start, &resume).is_some();
        assert!(!warns("other words", "Welcome\nWARNING: no config in /b, after 12 ms"));
        assert!(warns("", "line 3 is not JSON"));
        assert!(warns("Skipped 1 record", ""));
        assert!(warns("", "New session 2b"));
    }
}
