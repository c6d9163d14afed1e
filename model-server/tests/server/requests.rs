use std::net::TcpListener;

use serde_json::{Value, json};
use sessionproof_model_server::{Api, Reply, Server, Unserved};

use crate::client::{Bench, parsed, path, receive};

#[test]
fn the_path_tells_the_api_and_the_stream() {
    let bench = Bench::new();
    for api in Api::ALL {
        for streamed in [false, true] {
            let (_socket, exchange) = bench.ask(api, streamed);
            let request = exchange.request();
            assert_eq!((request.api, request.streamed), (api, streamed));
            assert_eq!(request.messages[0].text(), "Hello");
        }
    }
}

#[test]
fn gemini_pairs_by_position_where_ids_are_left_out() {
    let call = json!({"function_call": {"name": "f"}});
    let result = |response| json!({"function_response": {"name": "f", "response": response}});
    let contents = json!([
        {"role": "model", "parts": [call, call]},
        {"role": "user", "parts": [result(json!({"output": "a\n\"b\""})), result(json!({"error": "no"}))]},
    ]);
    let request = parsed(Api::Gemini, &json!({"contents": contents}));
    let ids: Vec<_> = request.messages[0].calls().map(|call| &call.id).collect();
    let results: Vec<_> =
        request.messages[1].results().map(|it| (&it.call_id, &*it.text, it.is_error)).collect();
    assert_ne!(ids[0], ids[1]);
    assert_eq!(results, [(ids[0], "a\n\"b\"", false), (ids[1], "no", true)]);
}

fn shell_arguments(name: &str, properties: Value, required: &[&str]) -> Option<Value> {
    let schema = json!({"type": "object", "properties": properties, "required": required});
    let tools =
        json!([{"name": "read", "input_schema": schema}, {"name": name, "input_schema": schema}]);
    let body = json!({"messages": [{"role": "user", "content": "Hello"}], "tools": tools});
    let call = parsed(Api::Messages, &body).shell_tool()?.call("id", "true");
    assert_eq!(call.name, name);
    serde_json::from_str(&call.arguments).ok()
}

#[test]
fn the_shell_tool_is_called_in_its_own_shape() {
    let (text, list) = (json!({"type": "string"}), json!({"type": "array"}));
    assert_eq!(
        shell_arguments("Bash", json!({"command": text}), &[]),
        Some(json!({"command": "true"}))
    );
    assert_eq!(
        shell_arguments("exec_command", json!({"cmd": text}), &["cmd"]),
        Some(json!({"cmd": "true"}))
    );
    assert_eq!(
        shell_arguments("dev__shell", json!({"command": list}), &[]),
        Some(json!({"command": ["sh", "-c", "true"]}))
    );
    assert_eq!(
        shell_arguments("run_commands", json!({"commands": list}), &[]),
        Some(json!({"commands": ["true"]}))
    );
    assert_eq!(
        shell_arguments("bash", json!({"command": text, "why": text, "folder": text}), &["why"]),
        Some(json!({"command": "true", "why": "Session check"}))
    );
    assert_eq!(shell_arguments("editor", json!({"command": text}), &[]), None);
    assert_eq!(shell_arguments("bash", json!({"script": text}), &[]), None);
}

#[test]
fn a_malformed_body_is_refused_and_recorded() {
    let bench = Bench::new();
    let no_role = r#"{"messages": [7], "input": [{"role": 7}], "contents": [{"role": 7}]}"#;
    for api in Api::ALL {
        for (body, reason) in [("{", "not JSON"), ("[]", "`"), (no_role, "is not a role")] {
            let received = receive(bench.post(path(api, false), body));
            assert!(
                received.head.starts_with("HTTP/1.1 400") && received.body.contains(reason),
                "{api}: {body}"
            );
            assert!(matches!(&bench.server.take_unserved()[..], [only] if only.api == Some(api)));
        }
    }
}

#[test]
fn an_unknown_path_is_recorded_without_its_query() {
    let bench = Bench::new();
    assert!(receive(bench.post("/api/chat?key=secret", "{}")).head.starts_with("HTTP/1.1 404"));
    let reason = "the model server has no such path".to_owned();
    assert_eq!(
        bench.server.take_unserved(),
        [Unserved { target: "POST /api/chat".to_owned(), api: None, reason }]
    );
}

#[test]
fn it_serves_on_the_listener_that_it_is_given() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server =
        Server::start_on(listener, |exchange| exchange.reply(&Reply::text("Here"))).unwrap();
    assert_eq!(server.url(), format!("http://{address}"));
    let bench = Bench { server, ..Bench::new() };
    assert!(receive(bench.post("/responses", r#"{"input": "Hello"}"#)).body.contains("Here"));
}
