//! The modules of this crate import each other one way only.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// What each module imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// The code of a file, without comments and without its tests.
fn code(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().starts_with("//")).collect();
    let tests = lines.iter().position(|line| *line == "mod tests {");
    lines[..tests.unwrap_or(lines.len())].join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// The names that follow each `crate::`, alone or in braces.
fn names_from_the_root(code: &str) -> impl Iterator<Item = &str> {
    code.split("crate::").skip(1).flat_map(|rest| {
        let list = rest.strip_prefix('{').and_then(|rest| rest.split(';').next());
        list.unwrap_or(rest)
            .split(',')
            .take(list.map_or(1, str::len))
            .flat_map(|it| words(it).next())
    })
}

fn imports() -> Imports {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = code(&source.join("lib.rs"));
    // What the root exports again counts as an import of the module that it comes from.
    let mut homes = BTreeMap::new();
    for export in root.split("pub use ").skip(1).flat_map(|rest| rest.split(';').next()) {
        let home = words(export).next().unwrap();
        homes.extend(words(export).skip(1).map(|name| (name, home)));
    }
    let mut imports = Imports::new();
    for item in walkdir::WalkDir::new(&source).into_iter().map(Result::unwrap) {
        if item.file_type().is_file() && item.file_name() != "tests.rs" {
            let path = item.path().strip_prefix(&source).unwrap();
            let module = words(path.to_str().unwrap()).next().unwrap();
            let code = code(item.path());
            let used = names_from_the_root(&code).map(|name| *homes.get(name).unwrap_or(&name));
            let others = used.filter(|used| *used != module).map(str::to_owned);
            imports.entry(module.to_owned()).or_default().extend(others);
        }
    }
    imports
}

/// The modules that are left when those outside every cycle are taken away.
fn tangled(mut imports: Imports) -> Vec<String> {
    loop {
        let before = imports.clone();
        imports.retain(|module, used| {
            used.iter().any(|it| before.contains_key(it))
                && before.values().any(|it| it.contains(module))
        });
        if imports == before {
            return imports.into_keys().collect();
        }
    }
}

#[test]
fn no_modules_import_each_other() {
    let cycle = tangled(imports());
    assert!(cycle.is_empty(), "these modules import each other: {cycle:?}");
}

#[test]
fn an_import_that_points_back_is_found() {
    let mut imports = imports();
    imports.get_mut("harness").unwrap().insert("rules".to_owned());
    assert_eq!(tangled(imports), ["engine", "harness", "rules"]);
}
