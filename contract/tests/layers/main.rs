//! The files of this crate import each other one way only, and so do its top-level modules.

mod file;
mod imports;

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::path::Path;

use imports::{Imports, Sources};

fn sources() -> Sources {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let items = walkdir::WalkDir::new(&root).into_iter().map(|item| item.unwrap().into_path());
    let source = |path: &Path| {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
        (name, fs::read_to_string(path).unwrap())
    };
    items.filter(|it| it.extension() == Some("rs".as_ref())).map(|it| source(&it)).collect()
}

/// The crate, with more code at the end of one file.
fn planted(file: &str, code: &str) -> Imports {
    let mut sources = sources();
    sources.get_mut(file).unwrap().push_str(code);
    imports::between_files(&sources)
}

fn between_modules(files: &Imports) -> Imports {
    let module = |file: &String| file.split(['/', '.']).next().unwrap().to_owned();
    let mut modules = Imports::new();
    for (file, used) in files {
        let others = used.iter().map(module).filter(|it| *it != module(file));
        modules.entry(module(file)).or_default().extend(others);
    }
    modules
}

/// A shortest circle, in the order of its imports; empty if there is none.
fn circle(imports: &Imports) -> Vec<&str> {
    let circles = imports.keys().filter_map(|start| way_back(imports, start));
    circles.min_by_key(Vec::len).unwrap_or_default()
}

fn way_back<'a>(imports: &'a Imports, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut queue, mut importers) = (VecDeque::from([start]), BTreeMap::new());
    while let Some(file) = queue.pop_front() {
        if imports[file].contains(start) {
            let back = std::iter::successors(Some(file), |it| importers.get(it).copied());
            return Some(back.collect::<Vec<_>>().into_iter().rev().collect());
        }
        for used in &imports[file] {
            importers.entry(used.as_str()).or_insert_with(|| {
                queue.push_back(used);
                file
            });
        }
    }
    None
}

#[test]
fn no_files_import_each_other() {
    let files = imports::between_files(&sources());
    assert_eq!(circle(&files), [""; 0], "each file imports the next, and the last the first");
}

#[test]
fn no_top_level_modules_import_each_other() {
    let modules = between_modules(&imports::between_files(&sources()));
    assert_eq!(circle(&modules), [""; 0], "each module imports the next, and the last the first");
}

#[test]
fn an_import_that_points_back_is_found() {
    let files = planted("wire/protocol.rs", "use crate::Adapter;");
    assert_eq!(circle(&files), ["wire/adapter.rs", "wire/protocol.rs"]);
}

#[test]
fn modules_are_found_to_import_each_other_though_no_files_do() {
    let files = planted("wire/serve.rs", "use crate::harness::DiskModel;");
    assert_eq!(circle(&files), [""; 0]);
    assert_eq!(circle(&between_modules(&files)), ["harness", "wire"]);
}

/// A small crate, in which `a/high.rs` imports `a/low.rs`, which has this code. `crate::a` is both a
/// module and a function.
fn with_low(code: &str) -> Imports {
    let sources = [
        ("lib.rs", "mod a; pub use a::High as Renamed; pub use a::*; pub use a::a;"),
        ("a/mod.rs", "mod high; mod low; pub use high::High; pub use low::Low; pub fn a() {}"),
        ("a/high.rs", "use super::Low; pub struct High;"),
        ("a/low.rs", &format!("pub struct Low; {code}")),
        ("a/low/tests.rs", "use crate::Renamed;"),
    ];
    imports::between_files(&sources.map(|(name, code)| (name.into(), code.into())).into())
}

#[test]
fn every_way_to_name_another_file_counts() {
    for code in [
        "use super::high::High;",
        "use super::High;",
        "use crate::{a::{high::{self as other}}};",
        "use crate::Renamed;",
        "use crate::High;",
        "use super::high::*;",
        "use crate::a; fn f(_: a::High) {}",
        "fn f() { use super::High; }",
        "fn f() { crate::a::High::new(); }",
        "fn f() { println!(\"{}\", (super::High::NAME)); }",
        "#[error(\"{}\", crate::Renamed::NAME)] struct Error;",
        "mod inner { use super::super::High; }",
        "#[cfg(not(test))] use super::High;",
        "#[cfg(test)] mod tests {} use super::High;",
    ] {
        assert_eq!(circle(&with_low(code)), ["a/high.rs", "a/low.rs"], "{code}");
    }
}

#[test]
fn a_parent_counts_as_a_file() {
    assert_eq!(circle(&with_low("use super::a;")), ["a/low.rs", "a/mod.rs"]);
}

#[test]
fn tests_comments_and_visibilities_import_nothing() {
    for code in [
        "#[cfg(test)] mod tests;",
        "#[cfg(test)] mod tests { use crate::Renamed; }",
        "#[cfg(all(test, unix))] use super::High;",
        "impl Low { #[cfg(test)] fn f(_: super::High) {} }",
        "/// See [`crate::Renamed`].\nfn f() {}",
        "pub(in crate::a) fn f() {}",
        "mod inner { use super::Low; }",
    ] {
        assert_eq!(circle(&with_low(code)), [""; 0], "{code}");
    }
}
