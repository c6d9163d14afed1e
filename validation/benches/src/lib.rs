//! The data and the arithmetic that the benchmarks share.

use sessionproof::Entry;

/// A user's message of 1,000 bytes, with the line breaks and quotes of real text.
pub fn payload() -> String {
    let (head, tail) =
        (r#"{"role":"user","content":[{"type":"text","text":""#, r#""}],"timestamp":0}"#);
    let text =
        r#"The tool printed \"done\" and went on to the next file of the list.\n"#.repeat(13);
    format!("{head}{text:width$}{tail}", width = 1000 - head.len() - tail.len())
}

/// The entry at this position of a log with no branches.
pub fn entry(position: usize, payload: &str) -> Entry {
    let parent = position.checked_sub(1).map(|parent| format!("e{parent}"));
    Entry::new(format!("e{position}"), parent, "message", payload)
}

/// The middle one of some samples.
pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
