//! What goes through with no checkpoint. Each is shown by going through while checkpoints fail.

use super::table::Table;
use crate::harness::Verdict;
use crate::host::Reply;
use crate::host::stage::{Context, SESSION, Target};

pub(super) const RULES: Table = &[
    ("host.nested-call", nested_call),
    ("host.sessionless-request", |cx| side_request(cx, None)),
    ("host.detached-request", |cx| side_request(cx, Some(SESSION))),
    ("host.policy-removal", policy_removal),
];

fn nested_call(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let (turn, model) = stage.open_turn()?;
        let (outer, inner, output) = (stage.tool_call(), stage.tool_call(), stage.word("output"));
        stage.reply(model, Reply::new("plan").calling(outer.clone()));
        let outer_run = stage.expect_tool(&turn)?;
        stage.fail_writes(Target::Checkpoints)?;
        let text = format!("nested {} in {}", inner.id, outer.id);
        let nested = stage.begin(text, move |host| host.call_nested(SESSION, &outer.id, &inner))?;
        let inner_run = stage.expect_tool(&nested)?;
        stage.free_writes();
        stage.output(inner_run, &output);
        let returned = stage.succeed(nested)?;
        stage.ensure_same(
            "wrong-output",
            &[output],
            &[returned],
            "The outer tool was not given the inner one's output.",
        )?;
        stage.output(outer_run, "done");
        stage.play_out(&turn).map(drop)
    })
}

fn side_request(cx: &Context, session: Option<&'static str>) -> Verdict {
    cx.play(|stage| {
        stage.warm_up()?;
        let before = stage.transcript()?;
        let (ask, answer) = (stage.word("ask"), stage.word("answer"));
        stage.fail_writes(Target::Checkpoints)?;
        let text = format!("ask {} {ask}", session.unwrap_or("(no session)"));
        let request = stage.begin(text, move |host| host.ask(session, &ask))?;
        let model = stage.expect_model(&request)?;
        stage.reply(model, Reply::new(&answer));
        let returned = stage.succeed(request)?;
        stage.free_writes();
        stage.ensure_same(
            "wrong-reply",
            &[answer],
            &[returned],
            "The caller was not given the model's reply.",
        )?;
        let after = stage.transcript()?;
        stage.ensure_messages(
            "session-changed",
            &before,
            &after,
            "The request changed the session.",
        )
    })
}

fn policy_removal(cx: &Context) -> Verdict {
    cx.play(|stage| {
        stage.warm_up()?;
        stage.call("remove the checkpoints", |host| host.remove_checkpoints())?;
        stage.fail_writes(Target::Checkpoints)?;
        let (turn, model) = stage.open_turn()?;
        stage.reply(model, Reply::new("plan").calling(stage.tool_call()));
        let run = stage.expect_tool(&turn)?;
        stage.output(run, "done");
        let model = stage.expect_model(&turn)?;
        stage.free_writes();
        stage.reply(model, Reply::new(stage.word("answer")));
        stage.end(&turn).map(drop)
    })
}
