//! A new release, on the session of an earlier one.

use bstr::ByteSlice;

use super::kills::kill_in_a_tool;
use super::table::{Binding, rule};
use crate::Durability;
use crate::agent::base::Base;
use crate::agent::flaw::Occasion;
use crate::agent::ledger::Standing;
use crate::agent::stage::Stage;
use crate::agent::trial::Trials;
use crate::harness::{Stop, Verdict};
use crate::history::FaultKind;
use crate::rules::contents;

pub(super) const RULES: &[Binding] = &[rule("agent.upgrade", upgrade)];

fn upgrade(trials: &mut Trials) -> Verdict {
    // It shows what the new release gets wrong on its own sessions too.
    trials.base()?;
    let (run, sandbox) = (trials.run, trials.sandbox);
    for release in &trials.candidate.earlier_releases {
        let origin = &release.program.origin;
        let base = Base::write(release, sandbox, &trials.candidate.setting_up)?;
        if !base.found.is_empty() {
            return Err(Stop::unexercised(format!(
                "the release in {origin} does not keep its own session"
            )));
        }
        let durability = trials.candidate.durability.min(release.program.durability);
        let can_be_killed = release.has_a_tool() && durability >= Durability::Process;
        for is_killed in [false].into_iter().chain(can_be_killed.then_some(true)) {
            sandbox.restore(&base.snapshot)?;
            let mut old = Stage::new(release, sandbox, &base.scene, run)?;
            if is_killed {
                kill_in_a_tool(&mut old)?;
                // Whether it had stored the open call is the old release's affair.
                let files = contents(sandbox.folder());
                let is_stored = |word: &str| files.values().any(|it| it.contains_str(word));
                let open = old.ledger.items.iter_mut().skip(base.scene.ledger.items.len());
                open.filter(|it| !is_stored(&it.word))
                    .for_each(|it| it.standing = Standing::Possible);
            }
            let mut new = trials.stage(&old.scene())?;
            sandbox.furnish(&new.agent.program, &new.session)?;
            let occasion = match is_killed {
                true => Occasion("-after-kill-and-upgrade", "After a kill and an upgrade"),
                false => Occasion("-after-upgrade", "After an upgrade"),
            };
            new.strike(
                FaultKind::Upgrade,
                occasion,
                format!("upgraded from the release in {origin}"),
            );
            new.resume_twice()?;
            let has_failed = !new.found.is_empty();
            trials.keep(new.found);
            if has_failed {
                break;
            }
        }
    }
    Ok(())
}
