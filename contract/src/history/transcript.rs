//! The requests of a history and their answers, for a script that repeats them without the harness.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use crate::layer::{Call, Reply};
use crate::{Place, Result};

/// A longer one would not be fit to attach to a bug report.
const MOST_BYTES: usize = 8 << 20;

/// Each line is one JSON object, as `replay.py` reads them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Transcript {
    lines: Vec<Arc<str>>,
    bytes: usize,
    latest_step: String,
    /// Something happened that the script cannot do, such as a race or a damaged file.
    is_spoilt: bool,
}

/// Something that the script can repeat. A link and a process are named by any distinct numbers.
pub(crate) enum Exchange<'a> {
    Connect { link: u64, process: usize, place: &'a Place, answer: Result<(), &'a crate::Error> },
    Call { link: u64, text: &'a str, call: &'a Call, answer: &'a Result<Reply> },
    Kill,
}

impl Exchange<'_> {
    fn line(&self) -> Option<Json> {
        let refusal = |error: &crate::Error| json!({"error": error.kind().name()});
        Some(match self {
            Self::Connect { link, process, place, answer } => json!({
                "step": "connect", "link": link, "process": process, "method": "connect",
                "params": place, "answer": answer.map_or_else(refusal, |()| json!({"result": {}})),
            }),
            Self::Call { link, text, call, answer } => json!({
                "step": text, "link": link, "method": call.operation().wire,
                "params": call.params().ok()?,
                "answer": match answer {
                    Ok(reply) => json!({"result": reply.clone().encode().ok()?}),
                    Err(error) => refusal(error),
                },
            }),
            Self::Kill => json!({"step": "kill"}),
        })
    }
}

impl Transcript {
    pub fn add(&mut self, exchange: &Exchange) {
        let Some(line) = (!self.is_spoilt).then(|| exchange.line()).flatten() else {
            return self.spoil();
        };
        line["step"].as_str().unwrap_or_default().clone_into(&mut self.latest_step);
        let line = line.to_string();
        self.bytes += line.len();
        self.lines.push(line.into());
        if self.bytes > MOST_BYTES {
            self.spoil();
        }
    }

    pub fn spoil(&mut self) {
        *self = Self { is_spoilt: true, ..Self::default() };
    }

    /// A step that is shown, and is not the latest request, was made in some other way.
    pub fn expect_latest(&mut self, step: &str) {
        if self.latest_step != step {
            self.spoil();
        }
    }

    pub fn lines(&self) -> Option<Vec<Arc<str>>> {
        (!self.lines.is_empty()).then(|| self.lines.clone())
    }
}
