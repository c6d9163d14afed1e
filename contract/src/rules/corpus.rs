//! A user's own transcript, stored and read back.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use super::Table;
use crate::harness::{Context, Driver, Stop, Verdict};
use crate::layer::Call;
use crate::model::{Hazards, Tolerance};
use crate::text::{Line, counted, read_line};
use crate::{Capability, Entry, Payload};

pub(super) const RULES: Table = &[("corpus.round-trip", round_trip)];

const LINE_LIMIT_MIB: usize = 32;
/// A corpus is spread over places, so that time stays linear and memory bounded in any store.
const PLACE_BYTES: usize = 8 << 20;
const PLACE_LINES: usize = 3_000;
const COMMIT_LINES: usize = 100;

/// Each payload of a corpus, with its line.
fn payloads(path: &Path) -> Result<impl Iterator<Item = Result<(usize, Payload), String>>, String> {
    let name = path.display();
    let unreadable = move |cause| format!("cannot read {}: {cause}", path.display());
    if !path.metadata().map_err(unreadable)?.is_file() {
        return Err(format!("{name} is not a regular file; a corpus is read once for each store"));
    }
    let mut reader = BufReader::new(File::open(path).map_err(unreadable)?);
    let lines = (1..).map_while(move |number| match read_line(&mut reader, LINE_LIMIT_MIB << 20) {
        Ok(Line::Read(line)) => Some((number, Ok(line))),
        Ok(Line::TooLong) => {
            Some((number, Err(format!("the line is over the limit of {LINE_LIMIT_MIB} MiB"))))
        }
        Ok(Line::End) => None,
        Err(cause) => Some((number, Err(cause.to_string()))),
    });
    let filled =
        lines.filter(|(_, line)| !line.as_ref().is_ok_and(|it| it.trim_ascii().is_empty()));
    Ok(filled.map(move |(number, line)| {
        let payload = line.and_then(|line| parse(&line));
        payload
            .map(|payload| (number, payload))
            .map_err(|cause| format!("{name}:{number}: {cause}"))
    }))
}

fn parse(line: &[u8]) -> Result<Payload, String> {
    let payload =
        Payload::from(str::from_utf8(line.trim_ascii()).map_err(|_| "the text is not UTF-8")?);
    // The parser sees one line, so its own line number says nothing.
    payload.validate().map_err(|cause| cause.message().replace(" line 1 column", " column"))?;
    Ok(payload)
}

/// Finds a malformed corpus before any rule runs.
pub(crate) fn validate(path: &Path) -> Result<(), String> {
    match payloads(path)?.try_fold(0_usize, |count, line| line.map(|_| count + 1))? {
        0 => Err(format!("{}:1: the corpus has no lines", path.display())),
        _ => Ok(()),
    }
}

#[derive(Default)]
struct Tally {
    kept: usize,
    refused: usize,
    not_sent: usize,
}

fn round_trip(cx: &Context) -> Verdict {
    let mut tally = Tally::default();
    for path in &cx.run.settings.corpora {
        let mut lines = payloads(path).map_err(Stop::Trouble)?.peekable();
        while lines.peek().is_some() {
            let (mut part, mut bytes) = (Vec::new(), 0);
            while let Some(line) =
                lines.next_if(|_| bytes < PLACE_BYTES && part.len() < PLACE_LINES)
            {
                let (number, payload) = line.map_err(Stop::Trouble)?;
                bytes += payload.as_str().len();
                part.push((number, payload));
            }
            let naming = format!("The entry `line-N` holds line N of {}.", path.display());
            store(cx, part, &mut tally).map_err(|stop| stop.explained(naming))?;
        }
    }
    let Tally { kept, refused, not_sent } = tally;
    let remark = format!("{} kept, {refused} refused, {not_sent} not sent", counted(kept, "line"));
    if kept == 0 {
        return Err(Stop::unexercised(remark));
    }
    cx.run.remark(remark);
    Ok(())
}

/// A line of the corpus that is sent.
struct Sent {
    number: usize,
    payload: Payload,
    awkward: bool,
}

fn store(cx: &Context, lines: Vec<(usize, Payload)>, tally: &mut Tally) -> Verdict {
    let count = lines.len();
    let to_send = |(number, payload)| {
        let Hazards { ambiguous, awkward } = Hazards::of(&payload);
        let line = Sent { number, payload, awkward: awkward || ambiguous };
        (!ambiguous || cx.can(Capability::Verbatim)).then_some(line)
    };
    let lines: Vec<_> = lines.into_iter().filter_map(to_send).collect();
    let mut refused = commit_all(cx.driver()?, lines.chunks(COMMIT_LINES))?;
    if refused > 0 {
        // Again with each awkward line by itself, so that it takes no other with it.
        let runs = lines.chunk_by(|one, next| !one.awkward && !next.awkward);
        refused = commit_all(cx.driver()?, runs.flat_map(|run| run.chunks(COMMIT_LINES)))?;
    }
    tally.kept += lines.len() - refused;
    tally.refused += refused;
    tally.not_sent += count - lines.len();
    Ok(())
}

/// Gives the number of lines in the commits that failed.
fn commit_all<'a>(mut driver: Driver, commits: impl Iterator<Item = &'a [Sent]>) -> Verdict<usize> {
    driver.steps("create s1")?;
    let mut refused = 0;
    for lines in commits {
        let id = |line: &Sent| format!("line-{}", line.number);
        let text = match lines {
            [first, .., last] => format!("commit s1 {} … {}", id(first), id(last)),
            _ => format!("commit s1 {}", lines.iter().map(id).collect::<String>()),
        };
        let mut parent = driver.known.model.last_entry("s1").map(|entry| entry.id.clone());
        let entry = |line: &Sent| {
            Entry::new(id(line), parent.replace(id(line)), "message", line.payload.clone()).into()
        };
        let writes = lines.iter().map(entry).collect();
        let call = Call::Commit { session: "s1".to_owned(), writes, expected_seq: None };
        let awkward = lines.iter().any(|line| line.awkward);
        let tolerance = if awkward { Tolerance::AnyError } else { Tolerance::Strict };
        if let Err(error) = driver.call(&text, &call, tolerance)? {
            refused += lines.len();
            // Each unknown outcome adds to the states that the model keeps, until a read settles it.
            if !error.kind().is_refusal() {
                driver.audit()?;
            }
        }
    }
    driver.conclude().map(|()| refused)
}
