//! `sessionproof init`: writes a small working store and its test, an adapter for a framework, or a preset.

mod framework;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;

use crate::presets;

#[derive(clap::Args)]
pub struct Arguments {
    /// The store's language
    #[arg(long, required_unless_present_any = ["framework", "agent"])]
    lang: Option<Lang>,
    /// Write an adapter for this framework's kind of store, and no store
    #[arg(long, value_name = "NAME")]
    framework: Option<framework::Framework>,
    /// Write the preset of this agent program, to edit
    #[arg(long, value_name = "NAME", conflicts_with_all = ["lang", "framework"], value_parser = PossibleValuesParser::new(presets::names()))]
    agent: Option<String>,
    /// The folder to write to; no file in it is replaced
    #[arg(default_value = ".")]
    dir: PathBuf,
}

struct Scaffold {
    what: &'static str,
    /// The path and the text of each.
    files: Vec<(String, String)>,
    next_steps: String,
}

/// The language of a scaffold.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Lang {
    /// A crate that runs the suite under `cargo test`.
    Rust,
    /// An adapter, a copy of the Node kit, and a test for `node --test`.
    Node,
    /// An adapter, a copy of the Python kit, and a test for pytest.
    Python,
}

/// A path within the scaffold, and its text.
type Template = (&'static str, &'static str);

macro_rules! templates {
    ($folder:literal: $($path:literal),+ $(,)?) => {
        &[$(($path, include_str!(concat!("../../templates/", $folder, "/", $path)))),+]
    };
}

const RUST: &[Template] = templates!("rust": "src/lib.rs", "tests/conformance.rs");

const NODE: &[Template] = templates!("node": "adapter.mjs", "adapter.test.mjs", "store.mjs");
const PYTHON: &[Template] = templates!("python": "adapter.py", "store.py", "test_adapter.py");

impl Lang {
    fn files(self) -> Vec<(String, String)> {
        let (templates, kit) = match self {
            Self::Rust => (RUST, &[][..]),
            Self::Node => (NODE, sessionproof_kits::NODE),
            Self::Python => (PYTHON, sessionproof_kits::PYTHON),
        };
        let own = templates.iter().map(|&(path, text)| (path.to_owned(), text.to_owned()));
        let kit = kit.iter().map(|&(name, text)| (format!("sessionproof/{name}"), text.to_owned()));
        let manifest = matches!(self, Self::Rust).then(|| ("Cargo.toml".to_owned(), manifest()));
        own.chain(kit).chain(manifest).collect()
    }

    fn next_steps(self) -> &'static str {
        match self {
            Self::Rust => {
                "  cargo test\n\n\
                 Then put your own store in src/lib.rs, and call it from tests/conformance.rs.\n\
                 Cargo.toml says how to take sessionproof from git or from another path."
            }
            Self::Node => {
                "  sessionproof run -- node adapter.mjs\n  node --test\n\n\
                 Then call your own store from adapter.mjs, in place of store.mjs."
            }
            Self::Python => {
                "  sessionproof run -- python3 adapter.py\n  pytest\n\n\
                 Then call your own store from adapter.py, in place of store.py."
            }
        }
    }
}

/// The Rust scaffold's manifest. It depends on the checkout that this program was built from, if
/// that is still there, and otherwise on the release of the same version.
fn manifest() -> String {
    let contract = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("contract");
    let source = if contract.join("Cargo.toml").exists() {
        // TOML reads a JSON string as the same text.
        format!("path = {}", serde_json::Value::from(contract.to_string_lossy()))
    } else {
        format!("version = \"{}\"", env!("CARGO_PKG_VERSION"))
    };
    include_str!("../../templates/rust/Cargo.toml.in").replace("SOURCE", &source)
}

/// Whether writing `file` under `dir` would replace something, or need a folder where a file is.
fn is_taken(dir: &Path, file: &str) -> bool {
    let exists = |path: &Path| path.symlink_metadata().is_ok();
    let path = dir.join(file);
    exists(&path) || path.parent().is_some_and(|folder| exists(folder) && !folder.is_dir())
}

fn write_new(path: &Path, text: &str) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(path)?.write_all(text.as_bytes())
}

/// Writes the scaffold into `dir`, which is made if need be. If any file is in the way, writes none.
pub fn run(Arguments { lang, framework, agent, dir }: &Arguments) -> Result<()> {
    let Scaffold { what, files, next_steps } = match (framework, agent) {
        (Some(framework), _) => framework.scaffold(*lang)?,
        (None, Some(name)) => Scaffold {
            what: "the preset",
            files: Vec::from_iter(
                presets::text(name).map(|it| (format!("{name}.toml"), it.to_owned())),
            ),
            next_steps: format!("  sessionproof agent {name}.toml"),
        },
        (None, None) => {
            let lang = lang.context("give --lang or --framework")?;
            let next_steps = lang.next_steps().to_owned();
            Scaffold { what: "a small store", files: lang.files(), next_steps }
        }
    };
    fs::create_dir_all(dir).with_context(|| format!("cannot make the folder {}", dir.display()))?;
    let taken: Vec<_> =
        files.iter().map(|(file, _)| file.as_str()).filter(|it| is_taken(dir, it)).collect();
    ensure!(
        taken.is_empty(),
        "nothing was written, because something in {} is in the way of: {}",
        dir.display(),
        taken.join(", ")
    );
    for (file, text) in &files {
        let path = dir.join(file);
        write_new(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let test = if agent.is_some() { "" } else { " and its test" };
    println!("Wrote {what}{test} to `{}`. In that folder, run:\n\n{next_steps}", dir.display());
    Ok(())
}
