//! Writing a release's data to a folder, for later releases to be checked against.

use std::path::Path;

use super::histories::History;
use super::origin::{connected, replayed};
use crate::engine::Start;
use crate::harness::{Context, Depth, Folder, FrozenHistory, Stop, Verdict};
use crate::wire::message::Greeting;
use crate::{Capability, Durability};

/// The folder appears whole or not at all, and never replaces one.
pub(crate) fn freeze(cx: &Context, target: &Path) -> Result<(), String> {
    let refused = |cause: &dyn std::fmt::Display| {
        format!("cannot freeze {} into {}: {cause}", cx.store.name, target.display())
    };
    if cx.can(Capability::Server) || cx.claims().durability == Durability::None {
        return Err(refused(&"it keeps no data in its folder"));
    } else if target.read_dir().map_or(target.exists(), |mut it| it.next().is_some()) {
        return Err(refused(&"that exists already, and a frozen release is never replaced"));
    }
    let parent = std::path::absolute(target).map_err(|it| refused(&it))?.with_file_name("");
    std::fs::create_dir_all(&parent).map_err(|it| refused(&it))?;
    let release = Greeting::new(cx.store.name.clone(), cx.claims());
    let mut histories = Vec::new();
    for history in History::ALL {
        match capture(cx, history) {
            Ok(captured) => histories.push((history.name(), captured)),
            Err(Stop::NotMeasured(skip)) => cx.store.holdings.note(format!(
                "`{}` was not frozen: {}",
                history.name(),
                skip.text
            )),
            Err(Stop::Trouble(cause)) => return Err(refused(&cause)),
            Err(Stop::Fail(failure)) => {
                return Err(refused(&format!(
                    "it does not read back its own `{}` history\n{}",
                    history.name(),
                    failure.evidence(&cx.run.rule_id)
                )));
            }
        }
    }
    let write = || {
        let draft = tempfile::Builder::new().prefix(".freezing-").tempdir_in(&parent)?;
        histories.iter().try_for_each(|(name, it)| it.write(draft.path(), name, &release))?;
        std::fs::rename(draft.path(), target)
    };
    write().map_err(|it| refused(&it))?;
    cx.store.holdings.note(format!("its data is frozen in {}", target.display()));
    Ok(())
}

/// The copy is tried in another folder, so that no later release is blamed for an absolute path.
fn capture(cx: &Context, history: History) -> Verdict<FrozenHistory> {
    let (written, calls) = history.write(cx, cx.fast_scratch(Depth::Deep)?)?;
    let folder = Folder::read(&written.scratch.place.dir)?;
    written.scratch.clear()?;
    let known = replayed(cx.claims(), cx.claims(), &calls).map_err(Stop::Trouble)?;
    let copy = Start { scratch: cx.fast_scratch(Depth::Deep)?, known, history: written.history };
    folder.write(&copy.scratch.place.dir)?;
    copy.history.note("copied to another folder");
    connected(cx, copy)?.run("audit")?;
    Ok(FrozenHistory { calls, folder })
}
