//! The files that a command is to write: tried before it runs, and never left stale.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// Files that hold nothing of an earlier run. They are removed on drop, unless all were written.
pub struct Reserved(Vec<PathBuf>);

impl Reserved {
    /// Tries each file, and empties those that exist. No file may be another, or one of `inputs`.
    pub fn new(files: &[&Path], inputs: &[PathBuf]) -> Result<Self> {
        let (mut reserved, mut outcome) = (Self(Vec::new()), Ok(()));
        let new: Vec<_> = files.iter().filter(|file| fs::symlink_metadata(file).is_err()).collect();
        // It goes on after a bad path, since the others may hold the reports of a run that passed.
        for file in files {
            let tried = reserved.add(file, inputs);
            outcome = outcome.and(tried.with_context(|| format!("cannot write {file:?}")));
        }
        // An interrupted run then leaves no empty file.
        new.into_iter().for_each(|file| discard(file));
        outcome.map(|()| reserved)
    }

    fn add(&mut self, file: &Path, inputs: &[PathBuf]) -> Result<()> {
        ensure!(!inputs.iter().any(|input| is_same(file, input)), "this run reads it");
        ensure!(!self.0.iter().any(|other| is_same(file, other)), "2 reports are to go there");
        let in_folder = std::path::absolute(file)?.parent().is_some_and(Path::is_dir);
        ensure!(in_folder && !file.is_dir(), "it is a folder, or its folder is missing");
        // Opening a pipe would block, and closing it would end its reader.
        if !fs::metadata(file).is_ok_and(|it| !it.is_file() && !it.is_dir()) {
            File::create(file)?;
        }
        self.0.push(file.to_owned());
        Ok(())
    }

    /// Writes one text to each file, in order.
    pub fn write(mut self, texts: impl IntoIterator<Item = Result<String>>) -> Result<()> {
        for (file, text) in self.0.iter().zip(texts) {
            fs::write(file, text?).with_context(|| format!("cannot write {file:?}"))?;
        }
        self.0.clear();
        Ok(())
    }
}

impl Drop for Reserved {
    fn drop(&mut self) {
        self.0.iter().for_each(|file| discard(file));
    }
}

/// A link stays, and the file that it leads to is emptied. The run has a better error to report.
fn discard(file: &Path) {
    let is_plain = fs::symlink_metadata(file).is_ok_and(|it| it.is_file());
    if !(is_plain && fs::remove_file(file).is_ok()) && file.is_file() {
        let _ = File::create(file);
    }
}

fn is_same(one: &Path, other: &Path) -> bool {
    one == other
        || (one.is_file()
            && other.is_file()
            && same_file::is_same_file(one, other).is_ok_and(|it| it))
}

/// Removes the earlier reports that a command line names, when it could not be parsed. It may be
/// mistyped in any way, so only a file that starts as a report does is removed.
pub fn discard_named_in(arguments: impl IntoIterator<Item = OsString>) {
    const MARKS: [(&str, &str); 4] = [
        ("--json", "{\n  \"schema\": 1,\n  \"seed\": "),
        ("--junit", "<testsuites name=\"sessionproof\""),
        ("--markdown", "## sessionproof: "),
        ("--html", " · sessionproof</title>"),
    ];
    let own: Vec<_> = arguments.into_iter().take_while(|word| word != "--").collect();
    let apart = own.windows(2).filter_map(|pair| Some((pair[0].to_str()?, Path::new(&pair[1]))));
    let joined = own.iter().filter_map(|word| word.to_str()?.split_once('='));
    for (option, file) in apart.chain(joined.map(|(option, file)| (option, Path::new(file)))) {
        let mark = MARKS.iter().find(|(name, _)| *name == option);
        if mark.is_some_and(|(_, mark)| file.is_file() && start_of(file).contains(mark)) {
            discard(file);
        }
    }
}

fn start_of(file: &Path) -> String {
    let mut start = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(1 << 10).read_to_end(&mut start));
    String::from_utf8_lossy(&start).into_owned()
}
