//! One request to the model.

use std::io::{self, BufRead, BufReader};

use super::api::Api;
use super::record::{Record, Reply};

pub(super) struct Model<'a> {
    pub api: Api,
    pub url: &'a str,
}

pub(super) enum Answer {
    Whole(Reply),
    /// What had arrived when the stream broke.
    Broken(Reply),
    /// Status 429, or 500 and above.
    Unavailable,
}

impl Model<'_> {
    /// `on_open` runs once the stream has begun.
    pub fn ask(
        &self,
        history: &[Record],
        on_open: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<Answer> {
        let (path, body) = self.api.request(history);
        let request = ureq::post(format!("{}{path}", self.url)).content_type("application/json");
        let response = match request.send(body.to_string()) {
            Err(ureq::Error::StatusCode(429 | 500..)) => return Ok(Answer::Unavailable),
            response => response.map_err(ureq::Error::into_io)?,
        };
        on_open()?;
        let (mut reply, mut is_whole) = (Reply::default(), false);
        for line in BufReader::new(response.into_body().into_reader()).lines().map_while(Result::ok)
        {
            if let Some(event) =
                line.strip_prefix("data: ").and_then(|it| serde_json::from_str(it).ok())
            {
                is_whole |= self.api.take(&event, &mut reply);
            }
        }
        Ok(if is_whole { Answer::Whole(reply) } else { Answer::Broken(reply) })
    }
}
