//! A server whose exchanges come to the test, and a client that shows every byte.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};
use sessionproof_model_server::{Api, Exchange, Request, Server};

pub struct Bench {
    pub server: Server,
    pub exchanges: Receiver<Exchange>,
}

impl Bench {
    pub fn new() -> Self {
        let (sender, exchanges) = channel();
        let server = Server::start(move |exchange| sender.send(exchange).unwrap()).unwrap();
        Self { server, exchanges }
    }

    pub fn post(&self, path: &str, body: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.server.address()).unwrap();
        let length = body.len();
        let head = format!(
            "POST {path} HTTP/1.1\r\nhost: x\r\nconnection: close\r\ncontent-length: {length}"
        );
        socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        socket
    }

    /// Says hello, and leaves the answer to the test.
    pub fn ask(&self, api: Api, streamed: bool) -> (TcpStream, Exchange) {
        let hello = json!([{"role": "user", "content": "Hello"}]);
        let body = match api {
            Api::ChatCompletions | Api::Messages => json!({"messages": hello, "stream": streamed}),
            Api::Responses => json!({"input": hello, "stream": streamed}),
            Api::Gemini => json!({"contents": [{"parts": [{"text": "Hello"}]}]}),
        };
        (self.post(path(api, streamed), &body.to_string()), self.exchanges.recv().unwrap())
    }
}

pub fn path(api: Api, streamed: bool) -> &'static str {
    match api {
        Api::ChatCompletions => "/v1/chat/completions",
        Api::Responses => "/any/prefix/responses",
        Api::Messages => "/v1/messages?beta=true",
        Api::Gemini if streamed => "/v1beta/models/fake:streamGenerateContent?alt=sse",
        Api::Gemini => "/v1beta/models/fake:generateContent",
    }
}

/// What the server makes of a body.
pub fn parsed(api: Api, body: &Value) -> Request {
    let bench = Bench::new();
    let _socket = bench.post(path(api, false), &body.to_string());
    bench.exchanges.recv().unwrap().request().clone()
}

/// All that came before the connection closed.
pub struct Received {
    pub head: String,
    pub body: String,
    /// Whether the body ended as HTTP wants it to.
    pub is_whole: bool,
}

pub fn receive(socket: TcpStream) -> Received {
    let mut reader = BufReader::new(socket);
    let (mut head, mut body) = (String::new(), Vec::new());
    while !head.ends_with("\r\n\r\n") && reader.read_line(&mut head).unwrap() > 0 {}
    let is_whole = if head.contains("transfer-encoding: chunked") {
        loop {
            let mut line = String::new();
            reader.read_line(&mut line).unwrap();
            let Ok(size @ 1..) = u64::from_str_radix(line.trim(), 16) else {
                break line == "0\r\n";
            };
            reader.by_ref().take(size).read_to_end(&mut body).unwrap();
            reader.read_line(&mut line).unwrap();
        }
    } else {
        reader.read_to_end(&mut body).unwrap();
        head.contains(&format!("content-length: {}\r\n", body.len()))
    };
    Received { head, body: String::from_utf8_lossy(&body).into_owned(), is_whole }
}
