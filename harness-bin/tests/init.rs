//! What `sessionproof init` writes. `.ci/kits` runs the scaffolds, with the tools that they need.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

fn init(lang: &str, dir: &Path) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sessionproof"));
    command.args(["init", "--lang", lang]).arg(dir).output().unwrap()
}

/// The name and text of each file directly in a folder.
fn files(dir: &Path) -> BTreeMap<String, String> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    paths.filter(|it| it.is_file()).map(|it| (name(&it), fs::read_to_string(it).unwrap())).collect()
}

#[test]
fn a_scaffold_holds_its_whole_kit_and_a_short_adapter() {
    for (lang, adapter, source) in
        [("node", "adapter.mjs", "src"), ("python", "adapter.py", "sessionproof")]
    {
        let scratch = tempfile::tempdir().unwrap();
        let dir = scratch.path().join("not/there yet");
        assert!(init(lang, &dir).status.success());

        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../kits").join(lang).join(source);
        let mut kit = files(&dir.join("sessionproof"));
        assert!(kit.remove("LICENSE").unwrap().contains("MIT"));
        assert_eq!(kit, files(&source));
        assert!(files(&dir)[adapter].lines().count() <= 40);
    }
}

#[test]
fn a_framework_gets_a_few_lines_and_a_test_in_a_language_that_it_has() {
    for (words, written) in [
        ("langgraph", Ok(["adapter.py", "test_adapter.py"])),
        ("langgraph --lang node", Ok(["adapter.mjs", "adapter.test.mjs"])),
        ("mastra", Ok(["adapter.mjs", "adapter.test.mjs"])),
        ("mastra --lang python", Err("node only")),
        ("strands --lang rust", Err("python only")),
        ("crewai", Err("llamaindex")),
    ] {
        let dir = tempfile::tempdir().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_sessionproof"));
        command.current_dir(&dir).args(["init", "--framework"]).args(words.split(' '));
        let (output, files) = (command.output().unwrap(), files(dir.path()));
        match written {
            Ok(names) => {
                assert!(files.keys().eq(names), "{words}");
                assert!(files[names[0]].lines().count() <= 7);
            }
            Err(advice) => {
                assert_eq!((output.status.code(), files.len()), (Some(2), 0));
                assert!(String::from_utf8_lossy(&output.stderr).contains(advice), "{words}");
            }
        }
    }
}

#[test]
fn the_rust_scaffold_depends_on_a_crate_that_is_there() {
    let dir = tempfile::tempdir().unwrap();
    assert!(init("rust", dir.path()).status.success());
    let manifest = &files(dir.path())["Cargo.toml"];
    let path = manifest.lines().find_map(|line| line.strip_prefix("sessionproof = { path = "));
    let path: String = serde_json::from_str(path.unwrap().trim_end_matches('}')).unwrap();
    assert!(files(Path::new(&path))["Cargo.toml"].contains("name = \"sessionproof\""));
}

#[test]
fn nothing_is_written_when_a_file_is_in_the_way() {
    for (lang, file) in [("rust", "Cargo.toml"), ("node", "store.mjs"), ("python", "sessionproof")]
    {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join(file), "mine").unwrap();
        let output = init(lang, dir.path());
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(file));
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
        assert_eq!(files(dir.path())[file], "mine");
    }
}

#[cfg(unix)]
#[test]
fn a_dangling_link_is_in_the_way_too() {
    let dir = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("elsewhere", dir.path().join("store.py")).unwrap();
    assert_eq!(init("python", dir.path()).status.code(), Some(2));
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
}
