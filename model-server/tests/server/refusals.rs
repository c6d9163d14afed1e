//! Each conversation is written once, and sent in every API.

use serde_json::{Value, json};
use sessionproof_model_server::Api;
use sessionproof_model_server::RefusalKind::{self, *};

use crate::client::parsed;

#[derive(Clone, Copy)]
enum Said {
    User,
    Model(&'static str),
    Nothing,
    Calls(&'static [&'static str]),
    TornCall(&'static str),
    Results(&'static [&'static str]),
}
use Said::*;

fn written(api: Api, said: Said) -> Vec<Value> {
    let (ids, arguments, object): (&[&str], _, _) = match &said {
        Calls(ids) | Results(ids) => (ids, "{}", json!({})),
        TornCall(id) => (std::slice::from_ref(id), "{\"comm", json!("{\"comm")),
        _ => (&[], "", Value::Null),
    };
    let each = |write: &dyn Fn(&str) -> Value| ids.iter().map(|id| write(id)).collect::<Vec<_>>();
    let message = |role: &str, content: Value| vec![json!({"role": role, "content": content})];
    let content = |role: &str, parts: Vec<Value>| vec![json!({"role": role, "parts": parts})];
    match (api, said) {
        (Api::Gemini, User) => content("user", vec![json!({"text": "Go on"})]),
        (Api::Gemini, Model(text)) => content("model", vec![json!({"text": text})]),
        (Api::Gemini, Nothing) => content("model", Vec::new()),
        (Api::Gemini, Results(_)) => content(
            "user",
            each(&|id| json!({"functionResponse": {"id": id, "name": "f", "response": {}}})),
        ),
        (Api::Gemini, _) => content(
            "model",
            each(&|id| json!({"functionCall": {"id": id, "name": "f", "args": object}})),
        ),
        (_, User) => message("user", json!("Go on")),
        (_, Model(text)) => message("assistant", json!(text)),
        (Api::ChatCompletions, Nothing) => message("assistant", Value::Null),
        (_, Nothing) => message("assistant", json!([])),
        (Api::ChatCompletions, Results(_)) => {
            each(&|id| json!({"role": "tool", "tool_call_id": id, "content": ""}))
        }
        (Api::ChatCompletions, _) => {
            let calls = each(
                &|id| json!({"id": id, "type": "function", "function": {"name": "f", "arguments": arguments}}),
            );
            vec![json!({"role": "assistant", "tool_calls": calls})]
        }
        (Api::Responses, Results(_)) => {
            each(&|id| json!({"type": "function_call_output", "call_id": id, "output": ""}))
        }
        (Api::Responses, _) => each(
            &|id| json!({"type": "function_call", "call_id": id, "name": "f", "arguments": arguments}),
        ),
        (Api::Messages, Results(_)) => {
            message("user", each(&|id| json!({"type": "tool_result", "tool_use_id": id})).into())
        }
        (Api::Messages, _) => message(
            "assistant",
            each(&|id| json!({"type": "tool_use", "id": id, "name": "f", "input": object})).into(),
        ),
    }
}

fn refusal(api: Api, messages: Vec<Value>) -> Option<RefusalKind> {
    let field = match api {
        Api::ChatCompletions | Api::Messages => "messages",
        Api::Responses => "input",
        Api::Gemini => "contents",
    };
    parsed(api, &json!({field: messages})).refusal().map(|refusal| refusal.kind)
}

/// The verdicts are those of Chat Completions, Responses, Anthropic and Gemini.
#[track_caller]
fn check(conversation: &[Said], verdicts: [Option<RefusalKind>; 4]) {
    let messages =
        |api| [User].iter().chain(conversation).flat_map(|said| written(api, *said)).collect();
    assert_eq!(Api::ALL.map(|api| refusal(api, messages(api))), verdicts);
}

#[test]
fn sound_conversations_are_accepted() {
    check(&[Model("Hello"), User], [None; 4]);
    check(&[User, Model("One"), Model("Two"), User], [None; 4]);
    check(&[Calls(&["a", "b"]), Results(&["b", "a"]), Model("Done"), User], [None; 4]);
    check(
        &[Model("First"), Calls(&["a"]), Results(&["a"]), Calls(&["b"]), Results(&["b"]), User],
        [None; 4],
    );
}

#[test]
fn a_call_needs_its_result() {
    let all = [Some(CallWithoutResult); 4];
    check(&[Calls(&["a"])], all);
    check(&[Calls(&["a"]), User], all);
    check(&[Calls(&["a", "b"]), Results(&["a"]), User], all);
    check(&[Calls(&["a"]), User, Calls(&["b"]), Results(&["b"])], all);
}

#[test]
fn only_responses_lets_a_result_come_late() {
    let late = Some(CallWithoutResult);
    check(&[Calls(&["a"]), User, Results(&["a"])], [late, None, late, late]);
}

#[test]
fn gemini_wants_parallel_results_in_one_message() {
    check(
        &[Calls(&["a", "b"]), Results(&["a"]), Results(&["b"])],
        [None, None, None, Some(CallWithoutResult)],
    );
}

#[test]
fn a_result_needs_its_call() {
    let orphan = Some(ResultWithoutCall);
    check(&[Results(&["a"])], [orphan; 4]);
    check(&[Calls(&["a"]), Results(&["a", "b"])], [orphan; 4]);
    check(
        &[Calls(&["a"]), Results(&["a"]), Model("Done"), Results(&["a"])],
        [orphan, None, orphan, orphan],
    );
}

#[test]
fn ids_that_repeat() {
    let repeated = Some(RepeatedId);
    check(
        &[Calls(&["a"]), Results(&["a", "a"])],
        [repeated, None, repeated, Some(ResultWithoutCall)],
    );
    check(
        &[Calls(&["a"]), Results(&["a"]), Calls(&["a"]), Results(&["a"])],
        [None, None, repeated, None],
    );
    let item = json!({"type": "message", "id": "msg_1", "role": "assistant", "content": "Hello"});
    assert_eq!(refusal(Api::Responses, vec![item.clone(), item]), repeated);
}

#[test]
fn empty_messages() {
    let empty = Some(EmptyMessage);
    check(&[Nothing, User], [empty, None, empty, empty]);
    check(&[Model(""), User], [None, None, empty, None]);
    check(&[Model("")], [None; 4]);
    let no_calls = json!({"role": "assistant", "content": "Hello", "tool_calls": []});
    assert_eq!(refusal(Api::ChatCompletions, vec![no_calls]), empty);
}

#[test]
fn openai_takes_any_string_as_arguments() {
    check(
        &[TornCall("a"), Results(&["a"])],
        [None, None, Some(ArgumentsNotJson), Some(ArgumentsNotJson)],
    );
}
