//! Where a crash's moments go in its picture.
//!
//! Positions along the time axis are percentages, so the picture fits any width and its marks keep their size.

use sessionproof::report::{Moment, MomentKind};

pub struct Timeline<'a> {
    pub marks: Vec<Mark<'a>>,
    pub requests: Vec<Request<'a>>,
}

pub struct Mark<'a> {
    pub moment: &'a Moment,
    pub x: f64,
}

/// A request, for as long as the store worked on it.
pub struct Request<'a> {
    pub label: &'a str,
    pub x: f64,
    pub width: f64,
    pub answered: bool,
}

impl<'a> Timeline<'a> {
    pub fn new(moments: &'a [Moment]) -> Self {
        let x = |position: usize| (position as f64 + 0.5) * 100.0 / moments.len() as f64;
        let marks = moments.iter().enumerate().map(|(at, moment)| Mark { moment, x: x(at) });
        let starts = moments.iter().enumerate().filter(|(_, it)| it.kind == MomentKind::Request);
        let requests = starts.map(|(start, request)| {
            let ends = |at: &usize| {
                matches!(moments[*at].kind, MomentKind::Ack | MomentKind::Request | MomentKind::Cut)
            };
            let end = (start + 1..moments.len()).find(ends);
            let answered = end.is_some_and(|end| moments[end].kind == MomentKind::Ack);
            let width = end.map_or(100.0, x) - x(start);
            Request { label: &request.label, x: x(start), width, answered }
        });
        Self { marks: marks.collect(), requests: requests.collect() }
    }
}

impl Mark<'_> {
    /// The kind, but an answer that is an error acknowledges nothing.
    pub fn class(&self) -> &'static str {
        match self.moment.kind {
            MomentKind::Ack if self.moment.label != "ok" => "error",
            kind => kind.name(),
        }
    }
}
