//! Hosts with one defect each: the reference host, with one part replaced or wrapped.

mod checkpoints;
mod compaction;
mod damage;
mod derived;
mod flawed;
mod front;
mod lasting;
mod turns;

use std::sync::Arc;
use std::time::Duration;

use self::flawed::Flawed;
use crate::Defect;
use crate::defect::Subject;

pub(crate) fn defects() -> Vec<Defect> {
    let tables = [
        turns::defects,
        checkpoints::defects,
        damage::defects,
        derived::defects,
        lasting::defects,
        compaction::defects,
    ];
    tables.into_iter().flat_map(|table| table()).collect()
}

fn defect(
    name: &str,
    rules: &'static [&'static str],
    description: &'static str,
    broken: Flawed,
) -> Defect {
    let name = format!("host-{name}");
    let limit = broken.hangs.then_some(Duration::from_secs(2));
    let sound = Subject::Host(Arc::new(Flawed::sound().named("sound/host")), None);
    let broken = Subject::Host(Arc::new(broken.named(&format!("broken/{name}"))), limit);
    let defect = Defect::new(&name, rules, description, ("host", sound), broken);
    Defect { gives_no_answer: limit.is_some(), ..defect }
}
