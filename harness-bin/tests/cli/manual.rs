use std::path::{Path, PathBuf};

use crate::rig::Rig;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn read(file: &str) -> String {
    std::fs::read_to_string(repository().join(file)).unwrap()
}

fn blocks(page: &str, fence: &str, language: &str) -> Vec<String> {
    let text = read(page);
    let starts =
        text.split(&format!("\n{fence}{language}\n")).skip(1).map(String::from).collect::<Vec<_>>();
    starts
        .iter()
        .map(|rest| rest.split(&format!("\n{fence}\n")).next().unwrap().to_owned())
        .collect()
}

#[test]
fn the_example_rules_run() {
    for page in ["CONTRIBUTING.md", "specs/steps.md"] {
        let [rule] = &blocks(page, "````", "markdown")[..] else {
            panic!("{page} has not one example")
        };
        Rig::new()
            .write("my.md", rule)
            .run("run jsonl --spec my.md --filter mine.")
            .expect(0, &["1 passed"]);
    }
}

#[test]
fn the_rust_examples_are_parts_of_tested_files() {
    let tested = [
        "contract/tests/file_store.rs",
        "contract/src/rules/scale.rs",
        "validation/broken/src/store/log.rs",
    ]
    .map(read);
    let examples =
        ["CONTRIBUTING.md", "docs/rust.md"].map(|page| blocks(page, "```", "rust")).concat();
    assert!(examples.len() >= 3);
    for example in examples {
        assert!(
            tested.iter().any(|file| file.contains(&example)),
            "not in a tested file:\n{example}"
        );
    }
}

#[test]
fn every_page_of_rules_is_read() {
    let pages = std::fs::read_dir(repository().join("specs")).unwrap();
    for page in pages.map(|it| format!("specs/{}", it.unwrap().file_name().display())) {
        // One page has an example, and the rules of the other are made for each scenario.
        let is_a_model = ["specs/steps.md", "specs/scenarios.md"].contains(&&*page);
        let has_rules = !is_a_model && read(&page).contains("\nUsual cause: ");
        assert_eq!(has_rules, sessionproof::rules().iter().any(|rule| rule.file == page), "{page}");
    }
}

#[test]
fn the_readmes_failure_is_real() {
    let [shown] = &blocks("README.md", "```", "text")[..] else { panic!("not one failure") };
    let (_, words) = shown.split_once("Rerun: sessionproof ").unwrap();
    Rig::new().run(words).expect(1, &[shown]);
}

#[test]
fn the_failure_of_an_agent_program_is_real() {
    let [shown] = &blocks("docs/agents.md", "```", "text")[..] else { panic!("not one failure") };
    let (_, words) = shown.split_once("Rerun: sessionproof ").unwrap();
    Rig::new().run(words).expect(1, &[shown]);
}

#[test]
fn every_link_leads_to_a_file() {
    let folders = ["", "docs", "docs/formats", "specs"].map(|folder| repository().join(folder));
    let files =
        folders.iter().flat_map(|it| std::fs::read_dir(it).unwrap()).map(|it| it.unwrap().path());
    for page in files.filter(|file| file.extension().is_some_and(|it| it == "md")) {
        let text = std::fs::read_to_string(&page).unwrap();
        for target in text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            let found = target.contains("://") || page.parent().unwrap().join(target).exists();
            assert!(found, "{} links to {target}", page.display());
        }
    }
}
