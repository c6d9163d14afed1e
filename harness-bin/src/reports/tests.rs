//! The formats on reports whose text was never escaped. `.ci/html` puts the page to a browser.

use pulldown_cmark::{Event, Options, Parser, Tag};
use sessionproof::Suite;
use sessionproof::cli::escaped;
use sessionproof::report::{Outcome, Report};
use sessionproof_memory::Memory;

use super::{html, junit, markdown};

const AWKWARD: [&str; 8] = [
    "<img src=x onerror=alert(1)></details></pre>\"'&amp;",
    "]]><!-- <![CDATA[",
    "a | b \\| c \\",
    "`` ``` ```` `",
    "\u{1b}[31m \0 \u{fffe} \u{ffff} \u{85} \u{202e}\r",
    "**b** _i_ ~~s~~ [l](u) ![i](u) <http://u> $m$ [^f]",
    "one\n\n# two\n```\n- three\n---",
    "1. # > - [ ] item #",
];

/// A report that holds the text wherever a store or a user has a say.
fn report_of(text: &str) -> Report {
    let mut report = Suite::new().backend(Memory::new()).rule("log.order").run().unwrap();
    report.problems = vec![text.into()];
    let backend = &mut report.backends[0];
    backend.name = text.into();
    backend.notes = vec![text.into()];
    backend.unmeasured = vec![text.into()];
    let mut result = backend.results.remove(0);
    result.detail = text.into();
    result.source = text.into();
    for outcome in [Outcome::Fail, Outcome::KnownFailure, Outcome::Skip, Outcome::Pass] {
        result.outcome = outcome;
        result.rule = format!("mine.{outcome}");
        backend.results.push(result.clone());
    }
    report
}

/// What a Markdown reader makes of it: the structure, and the text.
fn parsed(markdown: &str) -> (Vec<Event<'_>>, String) {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_MATH;
    let (mut structure, mut text) = (Vec::new(), String::new());
    for event in Parser::new_ext(markdown, options) {
        match event {
            Event::Text(piece) => text += &piece,
            other => structure.push(other),
        }
    }
    (structure, text)
}

#[test]
fn junit_gives_the_text_back() {
    for text in AWKWARD {
        let xml = junit::render(&report_of(text)).unwrap();
        let xml = roxmltree::Document::parse(&xml).unwrap();
        let all = |name| xml.descendants().filter(move |node| node.has_tag_name(name));
        let due = escaped(text);
        assert_eq!(
            all("failure").filter(|it| it.text().unwrap().ends_with(&due)).count(),
            2,
            "{due}"
        );
        // XML reads a line break in an attribute as a space, unless it is escaped.
        let name = all("testsuite").next_back().unwrap().attribute("name").unwrap();
        assert_eq!(name.replace('\n', " "), due.replace('\n', " "));
    }
}

#[test]
fn no_text_changes_the_structure_of_the_markdown() {
    let tame = markdown::render(&report_of("tame")).unwrap();
    let (due_structure, tame_text) = parsed(&tame);
    for text in AWKWARD {
        let rendered = markdown::render(&report_of(text)).unwrap();
        let (structure, shown) = parsed(&rendered);
        assert_eq!(structure, due_structure, "{rendered}");
        let due = tame_text.replace("tame", &escaped(text));
        assert_eq!(shown.replace('\n', " "), due.replace('\n', " "));
    }
}

#[test]
fn no_text_adds_markup_or_control_characters_to_the_page() {
    let markup = |text| {
        let page = html::render(&report_of(text)).unwrap();
        assert_eq!(page, escaped(&page));
        page.chars().filter(|c| "<>\"'".contains(*c)).collect::<String>()
    };
    let tame = markup("tame");
    AWKWARD.into_iter().for_each(|text| assert_eq!(markup(text), tame, "{text}"));
}

#[test]
fn a_huge_report_makes_a_summary_that_fits_and_starts_with_failures() {
    let mut report = report_of(&format!("{}the end", "é<`".repeat(5_000)));
    let backend = &mut report.backends[0];
    backend.results = backend.results.iter().cycle().take(200).cloned().collect();
    backend.results.iter_mut().zip(1..).for_each(|(it, number)| it.rule += &format!("-{number}"));
    let rendered = markdown::render(&report).unwrap();
    assert!(rendered.len() <= 256 << 10);
    let (structure, text) = parsed(&rendered);
    assert!(
        structure.iter().filter(|it| matches!(it, Event::Start(Tag::CodeBlock(_)))).count() > 10
    );
    assert!(text.contains("the end\n") && !text.contains("mine.known-failure"));
    assert!(text.ends_with("hold everything."), "the notice is inside a block");
}
