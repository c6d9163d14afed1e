//! `sessionproof init`: writes a small working store and its test.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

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
        &[$(($path, include_str!(concat!("../templates/", $folder, "/", $path)))),+]
    };
}

const RUST: &[Template] = templates!("rust": "src/lib.rs", "tests/conformance.rs");

// In both folders, `sessionproof` is a link to the kit's source.
const NODE: &[Template] = templates!("node":
    "adapter.mjs",
    "adapter.test.mjs",
    "store.mjs",
    "sessionproof/claims.mjs",
    "sessionproof/errors.mjs",
    "sessionproof/host-harness.mjs",
    "sessionproof/host.d.mts",
    "sessionproof/host.mjs",
    "sessionproof/index.d.mts",
    "sessionproof/index.mjs",
    "sessionproof/methods.mjs",
    "sessionproof/payloads.mjs",
    "sessionproof/rpc.mjs",
    "sessionproof/stdout.mjs",
    "sessionproof/testing.d.mts",
    "sessionproof/testing.mjs",
);

const PYTHON: &[Template] = templates!("python":
    "adapter.py",
    "store.py",
    "test_adapter.py",
    "sessionproof/__init__.py",
    "sessionproof/__main__.py",
    "sessionproof/_claims.py",
    "sessionproof/_errors.py",
    "sessionproof/_host_serve.py",
    "sessionproof/_host_types.py",
    "sessionproof/_host_world.py",
    "sessionproof/_methods.py",
    "sessionproof/_payloads.py",
    "sessionproof/_rpc.py",
    "sessionproof/_runner.py",
    "sessionproof/_serve.py",
    "sessionproof/_stdout.py",
    "sessionproof/_types.py",
    "sessionproof/host.py",
    "sessionproof/py.typed",
    "sessionproof/testing.py",
);

impl Lang {
    fn files(self) -> Vec<(&'static str, String)> {
        let kit_license = || ("sessionproof/LICENSE", include_str!("../templates/LICENSE").into());
        let (templates, extra) = match self {
            Self::Rust => (RUST, ("Cargo.toml", manifest())),
            Self::Node => (NODE, kit_license()),
            Self::Python => (PYTHON, kit_license()),
        };
        templates.iter().map(|&(path, text)| (path, text.to_owned())).chain([extra]).collect()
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
    include_str!("../templates/rust/Cargo.toml.in").replace("SOURCE", &source)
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
pub fn run(lang: Lang, dir: &Path) -> Result<()> {
    fs::create_dir_all(dir).with_context(|| format!("cannot make the folder {}", dir.display()))?;
    let files = lang.files();
    let taken: Vec<_> =
        files.iter().map(|(file, _)| *file).filter(|it| is_taken(dir, it)).collect();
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
    let steps = lang.next_steps();
    println!(
        "Wrote a small store and its test to {}. In that folder, run:\n\n{steps}",
        dir.display()
    );
    Ok(())
}
