//! A model that says back the conversation that it was sent. It prints its URL, and serves until
//! its standard input ends.
//!
//! These words in what the user last said make it do something else:
//!
//! - `!call`: two parallel calls of the shell tool.
//! - `!run`: a call of `sh tool.sh`. `!both` puts a quick call before that one.
//! - `!cut-text`, `!cut-call`, `!429` and `!500`: a failure.

use std::io;

use sessionproof_model_server::{Exchange, HttpError, Part, Point, Reply, Request, Role, Server};

fn main() -> io::Result<()> {
    let server = Server::start(answer)?;
    println!("{}", server.url());
    io::copy(&mut io::stdin(), &mut io::sink())?;
    for unserved in server.take_unserved() {
        eprintln!("{}: {}", unserved.target, unserved.reason);
    }
    Ok(())
}

fn answer(exchange: Exchange) {
    let request = exchange.request();
    if let Some(refusal) = request.refusal() {
        return exchange.refuse(&refusal);
    }
    let Some(shell) = request.shell_tool().filter(|_| !request.is_side_request()) else {
        return exchange.answer_side_request();
    };
    let unanswered = request.messages.iter().rev().take_while(|it| it.role != Role::Assistant);
    let asked: String =
        unanswered.filter(|it| it.role == Role::User).map(|it| it.text() + "\n").collect();
    let id = |word| format!("call_{}_{word}", request.messages.len());
    let call = |word| shell.call(id(word), &format!("echo {word}"));
    let calls =
        Reply { text: "Two calls, é🦀".to_owned(), calls: vec![call("one"), call("two")] };
    let script = shell.call(id("run"), "sh tool.sh");
    let both = Reply::calls([
        shell.call(id("quick"), "echo finished | tr a-z A-Z | tee effect"),
        script.clone(),
    ]);
    let run = Reply::calls([script]);
    let said_back = Reply::text(transcript(request));
    match ["!call", "!run", "!both", "!cut-text", "!cut-call", "!429", "!500"]
        .into_iter()
        .find(|it| asked.contains(it))
    {
        Some("!call") => exchange.reply(&calls),
        Some("!run") => exchange.reply(&run),
        Some("!both") => exchange.reply(&both),
        Some("!cut-text") => exchange.reply_until(&calls, Point::InText).cut(),
        Some("!cut-call") => exchange.reply_until(&calls, Point::InArguments(1)).cut(),
        Some("!429") => exchange.fail(HttpError::RateLimit),
        Some("!500") => exchange.fail(HttpError::Internal),
        _ => exchange.reply(&said_back),
    }
}

fn transcript(request: &Request) -> String {
    let lines = request.parts().filter_map(|(role, part)| match part {
        Part::Text(text) if text.is_empty() => None,
        Part::Text(text) => Some(format!("{role:?}: {text:.100}")),
        Part::Call(call) => Some(format!("{}: {} {}", call.id, call.name, call.arguments)),
        Part::Result(result) => Some(format!("{} gave {:.300}", result.call_id, result.text)),
        Part::Other(_) => None,
    });
    lines.collect::<Vec<_>>().join("\n")
}
