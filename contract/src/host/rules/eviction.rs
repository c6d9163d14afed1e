//! A new instance over the same storage.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::table::Table;
use crate::Data;
use crate::harness::Verdict;
use crate::host::stage::{Context, SESSION, Stage};
use crate::host::{Message, Reply};

pub(super) const RULES: Table = &[
    ("host.eviction-transcript", transcript),
    ("host.eviction-state", |cx| cx.play(|stage| keeps(stage, flags()))),
    ("host.eviction-bytes", |cx| cx.play(|stage| keeps(stage, vectors()))),
];

fn transcript(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let (turn, model) = stage.open_turn()?;
        stage.reply(model, Reply::new("plan").calling(stage.tool_call()));
        stage.play_out(&turn)?.result.map_err(|error| stage.unexpected(&error))?;
        let before = stage.transcript()?;
        stage.ensure(
            "transcript-empty",
            !before.is_empty(),
            "The transcript of a finished turn is empty.",
        )?;
        stage.restart()?;
        let after = stage.transcript()?;
        stage.ensure_messages(
            "transcript-differs",
            &before,
            &after,
            "The new instance has another transcript.",
        )?;
        let given = stage.turn(SESSION, Reply::new(stage.word("answer")))?.messages;
        let history = given.split_last().filter(|(last, _)| matches!(last, Message::User { .. }));
        let history = history.map_or(&given[..], |(_, earlier)| earlier);
        stage.ensure_messages(
            "request-differs",
            &before,
            history,
            "The new instance gave the model another history.",
        )
    })
}

/// Each value that a test for truth would drop, one of them over an earlier `true`.
fn flags() -> Vec<(&'static str, Data)> {
    let values = [
        ("switched-off", "true"),
        ("switched-off", "false"),
        ("off", "false"),
        ("on", "true"),
        ("zero", "0"),
        ("text", "\"\""),
        ("list", "[]"),
        ("nested", "{\"off\":false}"),
    ];
    values.map(|(key, json)| (key, Data::Json(json.into()))).into()
}

fn vectors() -> Vec<(&'static str, Data)> {
    let vector = [0.0, -0.0, 0.1, f32::NAN, f32::MIN_POSITIVE].map(f32::to_le_bytes).concat();
    let values = [("vector", vector), ("every-byte", (0..=255).collect()), ("empty", Vec::new())];
    values.map(|(key, bytes)| (key, Data::Bytes(bytes))).into()
}

fn keeps(stage: &mut Stage, values: Vec<(&'static str, Data)>) -> Verdict {
    stage.warm_up()?;
    for (key, data) in values.clone() {
        let text = format!("set-state {SESSION} {}", line(key, &data));
        stage.call(text, move |host| host.set_state(SESSION, key, &data))?;
    }
    let due = BTreeMap::from_iter(values);
    let lines: Vec<_> = due.iter().map(|(key, data)| line(key, data)).collect();
    let compare = |stage: &mut Stage, explanation| {
        let state = stage.call(format!("state {SESSION}"), |host| host.state(SESSION))?;
        // A host may keep keys of its own.
        let found = due.keys().filter_map(|key| Some(line(key, state.get(*key)?)));
        stage.ensure_same("state-differs", &lines, &found.collect::<Vec<_>>(), explanation)
    };
    compare(stage, "The state is not what was set.")?;
    stage.evict()?;
    compare(stage, "The new instance has another state.")
}

/// Equal values give equal lines.
fn line(key: &str, data: &Data) -> String {
    match data {
        Data::Bytes(bytes) => format!("{key} = bytes {}", BASE64_STANDARD.encode(bytes)),
        Data::Json(payload) => match serde_json::from_str::<serde_json::Value>(payload.as_str()) {
            Ok(value) => {
                format!("{key} = {}", value.as_f64().map_or(value.to_string(), |it| it.to_string()))
            }
            Err(_) => format!("{key} = {payload}"),
        },
        other => format!("{key} = {other:?}"),
    }
}
