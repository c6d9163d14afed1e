//! A place with one spoiled file.

use std::sync::Arc;

use bstr::ByteSlice;

use super::site::{Site, StoredFile};
use super::spoil::Spoil;
use crate::Result;
use crate::engine::{Act, Executor};
use crate::harness::{Context, Stop, Transport, Verdict};
use crate::history::{FaultKind, Outcome};
use crate::layer::Reply;
use crate::rules::on_disk::{contents, in_sight};
use crate::text::counted;

pub(super) const NOT_FOUND: &str = "the session's entries could not be found in any file";

/// It is read in another process, which the damage may end.
pub(super) struct Trial<'c> {
    pub executor: Executor<'c>,
    pub hides_nothing: bool,
}

/// `judge` says whether it had anything to judge.
pub(super) fn each(
    cx: &Context,
    spoils: fn(&[StoredFile]) -> Vec<Spoil>,
    if_none: &str,
    judge: fn(Trial) -> Verdict<bool>,
) -> Verdict {
    in_sight(cx)?;
    let mut judged = 0;
    for position in 0..cx.run.samples(24, 240) {
        let Site { driver, files } = Site::write(cx)?;
        let Some(spoil) = spoils(&files).into_iter().nth(position) else { break };
        let mut trial =
            Trial { executor: Executor::from(driver), hides_nothing: spoil.hides_nothing };
        let damage = move |dir: &_| {
            Ok(format!("disconnected; {}; connected from another process", spoil.apply(dir)?))
        };
        trial.executor.play(&[Act::Damage(FaultKind::Damage, Arc::new(damage)).into()])?;
        trial.executor.driver.link.transport =
            Transport::Process(cx.several_processes(1)?.remove(0));
        judged += usize::from(judge(trial)?);
    }
    if judged == 0 {
        return Err(Stop::unexercised(if_none));
    }
    cx.run.remark(counted(judged, "damaged file"));
    Ok(())
}

impl Trial<'_> {
    /// Makes a call whose answer does not matter.
    pub fn try_step(&mut self, step: &str) -> Verdict<Result<Reply>> {
        let (_, result) = self.executor.attempt(step)?;
        self.executor.driver.link.history.step(step, Outcome::of(&result));
        Ok(result)
    }

    /// Whether each of these texts is in some file.
    pub fn on_disk(&self, texts: &[String]) -> Vec<bool> {
        let files = contents(&self.executor.driver.link.scratch.place.dir);
        texts.iter().map(|text| files.values().any(|bytes| bytes.contains_str(text))).collect()
    }
}
