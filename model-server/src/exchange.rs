//! A request that waits for its answer.

use std::sync::Arc;

use http_body_util::{Either, Full};
use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use serde_json::Value;
use tokio::sync::oneshot;

use crate::api::{self, Stored};
use crate::connection::{Body, BodyWriter, Flushes};
use crate::conversation::Request;
use crate::refusal::Refusal;
use crate::reply::{HttpError, Point, Reply};
use crate::schema;

pub(crate) type Response = hyper::Response<Either<Full<Bytes>, Body>>;

pub(crate) fn json_response(status: StatusCode, body: &Value) -> Response {
    let mut response = Response::new(Either::Left(body.to_string().into()));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// A request that waits for its answer, for as long as this is kept, on any thread.
///
/// Dropping it closes the connection without an answer. An answer to a client that has gone is
/// discarded.
pub struct Exchange {
    pub(crate) request: Request,
    pub(crate) id: String,
    pub(crate) respond: oneshot::Sender<Response>,
    pub(crate) flushes: Flushes,
    pub(crate) stored: Arc<Stored>,
}

impl Exchange {
    /// What the client sent.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Sends a whole reply, as a stream if the request asks for one.
    pub fn reply(self, reply: &Reply) {
        self.reply_until(reply, Point::Start).finish();
    }

    /// Sends a reply as far as `point`, and returns once that much is in the client's socket.
    pub fn reply_until(self, reply: &Reply, point: Point) -> PartialReply {
        let mut stream = api::render(&self.request, reply, &self.id, &self.stored);
        let (writer, body) = Body::channel(self.flushes);
        let mut response = Response::new(Either::Right(body));
        let headers = response.headers_mut();
        if self.request.streamed {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
        } else {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            headers
                .insert(CONTENT_LENGTH, stream.pieces.iter().map(Vec::len).sum::<usize>().into());
        }
        drop(self.respond.send(response));
        let rest = stream.pieces.split_off(stream.pieces_before(point));
        // Waits for the headers, where no piece comes before the point.
        writer.write(Vec::new());
        stream.pieces.into_iter().for_each(|piece| writer.write(piece));
        PartialReply { writer, rest }
    }

    /// Answers a request for a title or the like: a few words, or JSON that fits its schema.
    pub fn answer_side_request(self) {
        let json = self.request.reply_schema.as_ref().map(|it| schema::example(it).to_string());
        self.reply(&Reply::text(json.as_deref().unwrap_or("Session check")));
    }

    /// Answers with an error that the client may retry.
    pub fn fail(self, error: HttpError) {
        let (status, message) = match error {
            HttpError::RateLimit => {
                (StatusCode::TOO_MANY_REQUESTS, "Rate limit reached. Please try again in 10ms.")
            }
            HttpError::Internal => (StatusCode::INTERNAL_SERVER_ERROR, "Internal server error."),
        };
        let mut response = json_response(status, &api::error(self.request.api, status, message));
        response.headers_mut().insert(RETRY_AFTER, 1.into());
        response.headers_mut().insert("retry-after-ms", 10.into());
        drop(self.respond.send(response));
    }

    /// Answers with status 400, as the provider would.
    pub fn refuse(self, refusal: &Refusal) {
        let status = StatusCode::BAD_REQUEST;
        let body = api::error(self.request.api, status, &refusal.to_string());
        drop(self.respond.send(json_response(status, &body)));
    }
}

/// A reply that has been sent in part. The client waits for the rest while this is kept.
#[must_use = "dropping it cuts the connection"]
pub struct PartialReply {
    writer: BodyWriter,
    rest: Vec<Vec<u8>>,
}

impl PartialReply {
    /// Sends the rest.
    pub fn finish(self) {
        self.rest.into_iter().for_each(|piece| self.writer.write(piece));
        self.writer.end();
    }

    /// Closes the connection in the middle of the body, as dropping this does.
    pub fn cut(self) {}

    /// Ends a stream here with no error in HTTP, as a proxy that gives up does. Only the missing
    /// last event shows that it broke. A reply that is not streamed is cut.
    pub fn end_early(self) {
        self.writer.end();
    }
}
