//! A cap on the number of sessions.

use super::table::Table;
use crate::harness::Verdict;
use crate::host::Reply;
use crate::host::stage::{Context, Patience, PendingCall, Stage, Target};

pub(super) const RULES: Table =
    &[("host.cap-race", race), ("host.cap-after-eviction", after_eviction)];

const CAP: usize = 2;

fn race(cx: &Context) -> Verdict {
    cx.play_capped(Some(CAP), |stage| {
        stage.warm_up()?;
        let first = stage.send("s2", &stage.word("ask"))?;
        let model = stage.expect_model(&first)?;
        let second = stage.send("s3", &stage.word("ask"))?;
        // A host may keep the second waiting until it knows how the first ends.
        stage.wait_a_while(Patience::Long, |stage| stage.has_moved(&second));
        stage.reply(model, Reply::new(stage.word("answer")));
        is_refused(stage, &second)?;
        stage.succeed(first)
    })?;
    if cx.candidate.lack_of_controls().is_some() {
        return Ok(());
    }
    cx.play_capped(Some(CAP), |stage| {
        stage.warm_up()?;
        stage.hold_writes(Target::Everything)?;
        let rivals = [stage.send("s2", &stage.word("ask"))?, stage.send("s3", &stage.word("ask"))?];
        stage.wait_a_while(Patience::Brief, |stage| rivals.iter().any(|it| stage.has_moved(it)));
        stage.free_writes();
        let (mut model_calls, mut admitted) = (0, 0);
        for rival in &rivals {
            let played = stage.play_out(rival)?;
            model_calls += played.requests.len();
            admitted += usize::from(!played.result.is_err_and(|it| it.kind().is_refusal()));
        }
        let explanation = format!(
            "One slot was left. Sends that were not refused: {admitted}. Model calls: {model_calls}."
        );
        stage.ensure("wrong-number-admitted", admitted == 1 && model_calls == 1, explanation)
    })
}

fn after_eviction(cx: &Context) -> Verdict {
    cx.play_capped(Some(CAP), |stage| {
        stage.warm_up()?;
        stage.turn("s2", Reply::new(stage.word("answer")))?;
        stage.evict()?;
        let third = stage.send("s3", &stage.word("ask"))?;
        is_refused(stage, &third)?;
        stage.turn("s2", Reply::new(stage.word("answer"))).map(drop)
    })
}

fn is_refused(stage: &mut Stage, send: &PendingCall) -> Verdict {
    let over = format!("`{}` is over the cap of {CAP} sessions", send.text);
    if stage.next(send)?.is_some() {
        return Err(stage
            .history
            .fail("over-the-cap-calls-model", format!("{over}, and spent a model call.")));
    }
    let (result, _) = stage.outcome(send, "end of ")?;
    stage.ensure(
        "over-the-cap-not-refused",
        result.is_err_and(|it| it.kind().is_refusal()),
        format!("{over}, and was not refused."),
    )
}
