use std::io::{BufRead, BufReader};
use std::thread;

use sessionproof_model_server::{Api, Call, Point, Reply};

use crate::client::{Bench, receive};

/// Each half of the text, and of each call's arguments, has a word of its own.
const WORDS: [&str; 6] = ["AAAA", "BBBB", "CCCC", "DDDD", "EEEE", "FFFF"];

fn reply() -> Reply {
    let call = |id: &str, arguments: &str| Call {
        id: id.into(),
        name: "bash".into(),
        arguments: arguments.into(),
    };
    let calls = vec![call("first", r#"{"CCCC":"DDDD"}"#), call("second", r#"{"EEEE":"FFFF"}"#)];
    Reply { text: "AAAAéBBBB".to_owned(), calls }
}

fn says_why_it_stopped(body: &str) -> bool {
    [r#""finish_reason":""#, "total_tokens", r#""stop_reason":""#, "finishReason"]
        .iter()
        .any(|it| body.contains(it))
}

#[test]
fn a_stream_breaks_exactly_at_its_point() {
    let bench = Bench::new();
    let points = [
        (Point::Start, 0),
        (Point::InText, 1),
        (Point::InArguments(0), 3),
        (Point::AfterCall(0), 4),
        (Point::InArguments(1), 5),
        (Point::BeforeEnd, 6),
        (Point::InArguments(2), 6),
    ];
    for api in Api::ALL {
        for (point, words) in points {
            for ends_cleanly in [false, true] {
                let (socket, exchange) = bench.ask(api, true);
                let partial = exchange.reply_until(&reply(), point);
                if ends_cleanly {
                    partial.end_early()
                } else {
                    partial.cut()
                }
                let received = receive(socket);
                let came: Vec<_> =
                    WORDS.into_iter().filter(|it| received.body.contains(it)).collect();
                assert!(received.head.starts_with("HTTP/1.1 200"), "{api}, {point:?}");
                assert_eq!(came, WORDS[..words], "{api}, {point:?}");
                assert_eq!(received.is_whole, ends_cleanly, "{api}, {point:?}");
                assert!(!says_why_it_stopped(&received.body), "{api}, {point:?}");
            }
        }
    }
}

#[test]
fn a_held_reply_can_be_finished() {
    let bench = Bench::new();
    for api in Api::ALL {
        for streamed in [false, true] {
            let (socket, exchange) = bench.ask(api, streamed);
            exchange.reply_until(&reply(), Point::InArguments(0)).finish();
            let received = receive(socket);
            assert!(received.is_whole && says_why_it_stopped(&received.body), "{api}");
            assert!(WORDS.iter().all(|word| received.body.contains(word)), "{api}");
        }
    }
}

#[test]
fn the_client_has_the_start_of_a_reply_while_it_is_held_and_others_are_served() {
    let bench = Bench::new();
    let (socket, exchange) = bench.ask(Api::Messages, true);
    let _held = exchange.reply_until(&reply(), Point::InText);
    assert!(BufReader::new(&socket).lines().any(|line| line.unwrap().contains("AAAA")));
    let (other, exchange) = bench.ask(Api::Gemini, true);
    exchange.reply(&reply());
    assert!(receive(other).is_whole);
}

#[test]
fn a_cut_loses_nothing_of_a_reply_that_is_larger_than_the_socket() {
    let bench = Bench::new();
    let (socket, exchange) = bench.ask(Api::ChatCompletions, true);
    let client = thread::spawn(|| receive(socket));
    exchange.reply_until(&Reply::text("~".repeat(12 << 20)), Point::InText).cut();
    assert_eq!(client.join().unwrap().body.bytes().filter(|byte| *byte == b'~').count(), 6 << 20);
}

#[test]
fn a_body_that_is_not_streamed_breaks_in_the_middle() {
    let bench = Bench::new();
    for api in Api::ALL {
        let (socket, exchange) = bench.ask(api, false);
        exchange.reply_until(&reply(), Point::InText).end_early();
        let received = receive(socket);
        assert!(received.body.starts_with('{') && !received.is_whole, "{api}");
    }
}

#[test]
fn a_dropped_exchange_closes_the_connection_without_a_word() {
    let bench = Bench::new();
    let (socket, exchange) = bench.ask(Api::Responses, true);
    drop(exchange);
    assert_eq!(receive(socket).head, "");
}

#[test]
fn a_client_that_has_gone_holds_nothing_up() {
    let bench = Bench::new();
    let (socket, exchange) = bench.ask(Api::Responses, true);
    drop(socket);
    exchange.reply(&reply());
    let (socket, exchange) = bench.ask(Api::Responses, true);
    let partial = exchange.reply_until(&reply(), Point::InText);
    drop(socket);
    partial.finish();
    let (socket, exchange) = bench.ask(Api::Responses, true);
    exchange.reply(&reply());
    assert!(receive(socket).is_whole);
}

#[test]
fn dropping_the_server_ends_what_is_held() {
    let bench = Bench::new();
    let (waiting, unanswered) = bench.ask(Api::Gemini, true);
    let (reading, exchange) = bench.ask(Api::Gemini, true);
    let partial = exchange.reply_until(&reply(), Point::InText);
    drop(bench);
    unanswered.reply(&reply());
    partial.finish();
    assert_eq!(receive(waiting).head, "");
    assert!(!receive(reading).is_whole);
}

#[test]
fn a_stream_has_no_unicode_line_break_inside_an_event() {
    let bench = Bench::new();
    let breaks = ['\u{85}', '\u{2028}', '\u{2029}'];
    let mut reply = reply();
    reply.text = String::from_iter(breaks);
    reply.calls[0].arguments = format!(r#"{{"command":"{}"}}"#, reply.text);
    for api in Api::ALL {
        let (socket, exchange) = bench.ask(api, true);
        exchange.reply(&reply);
        let body = receive(socket).body;
        assert!(!body.contains(breaks) && body.contains("\\u2028\\u2029"), "{api}");
    }
}
