//! A reply's body, as the pieces that are flushed one by one.

use std::fmt::Display;

use serde_json::Value;

use crate::reply::Point;

/// An event's data. Some clients end a line at each Unicode line break, so JSON's escapes are used
/// for those: a reply that cannot be read says nothing about how the client stores it.
pub(super) fn data_line(data: impl Display) -> String {
    let line = format!("data: {data}\n\n");
    line.replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}

#[derive(Default)]
pub(crate) struct Stream {
    pub(crate) pieces: Vec<Vec<u8>>,
    /// Each point, and the number of pieces before it.
    points: Vec<(Point, usize)>,
}

impl Stream {
    /// A body that is not streamed.
    pub(super) fn whole(body: &Value) -> Self {
        let mut stream = Self::default();
        let body = body.to_string();
        stream.split(body.as_bytes(), body.len() / 2, Point::BeforeEnd);
        stream
    }

    pub(crate) fn pieces_before(&self, point: Point) -> usize {
        let find = |wanted| self.points.iter().find(|(point, _)| *point == wanted);
        find(point).or(find(Point::BeforeEnd)).map_or(0, |(_, count)| *count)
    }

    pub(super) fn mark(&mut self, point: Point) {
        self.points.push((point, self.pieces.len()));
    }

    /// A server-sent event without a name.
    pub(super) fn data(&mut self, data: impl Display) {
        self.pieces.push(data_line(data).into());
    }

    /// A server-sent event that is named after its `type`.
    pub(super) fn event(&mut self, data: Value) {
        let name = data["type"].as_str().unwrap_or_default();
        self.pieces.push(format!("event: {name}\n{}", data_line(&data)).into());
    }

    /// Bytes with `point` at an offset.
    pub(super) fn split(&mut self, bytes: &[u8], at: usize, point: Point) {
        let (first, second) = bytes.split_at(at);
        self.pieces.push(first.into());
        self.mark(point);
        self.pieces.push(second.into());
    }

    /// Has `delta` send each half of `text`, with `point` between them.
    pub(super) fn halves(&mut self, text: &str, point: Point, delta: impl Fn(&mut Self, &str)) {
        let middle = text.char_indices().nth(text.chars().count() / 2).map_or(0, |(at, _)| at);
        delta(self, &text[..middle]);
        self.mark(point);
        delta(self, &text[middle..]);
    }
}
