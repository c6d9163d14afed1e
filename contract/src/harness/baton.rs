//! Something that one rule has at a time.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::{Run, Verdict};
use crate::cleanup::Cleanup;
use crate::sync::Locked;

/// How often a rule that waits looks whether its time is up.
const GLANCE: Duration = Duration::from_millis(50);

/// The id of the rule that has it.
#[derive(Clone, Default)]
pub(crate) struct Baton(Arc<(Mutex<Option<String>>, Condvar)>);

impl Baton {
    /// Waits for it. It is free again when the result is dropped, or the rule is abandoned. None if
    /// the rule has it already.
    pub fn take(&self, run: &Run) -> Verdict<Option<Cleanup>> {
        let (holder, freed) = &*self.0;
        let mut holder = holder.locked();
        while let Some(rule) = &*holder {
            if *rule == run.rule_id {
                return Ok(None);
            }
            run.may_go_on()?;
            holder = freed.wait_timeout(holder, GLANCE).unwrap_or_else(PoisonError::into_inner).0;
        }
        *holder = Some(run.rule_id.clone());
        drop(holder);
        let Self(shared) = self.clone();
        let taken = Cleanup::new(move || {
            *shared.0.locked() = None;
            shared.1.notify_one();
        });
        run.watch.adopt(&taken);
        Ok(Some(taken))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering;

    use super::Baton;
    use crate::harness::{Run, Settings};

    #[test]
    fn a_second_rule_gets_it_only_once_the_first_is_abandoned() {
        let [first, second] = ["a", "b"].map(|id| Run::new(Settings::default(), id.to_owned()));
        let baton = Baton::default();
        let _kept = baton.take(&first).ok().flatten().unwrap();
        assert!(matches!(baton.take(&first), Ok(None)));
        second.is_cut.store(true, Ordering::SeqCst);
        assert!(baton.take(&second).is_err());
        first.watch.abandon();
        assert!(matches!(baton.take(&second), Ok(Some(_))));
    }
}
