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
const PLACE_LINES: usize = 5_000;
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
            store(cx.driver()?, part, &mut tally).map_err(|stop| stop.explained(naming))?;
        }
    }
    let Tally { kept, refused, not_sent } = tally;
    let remark = format!("{} kept, {refused} refused, {not_sent} not sent", counted(kept, "line"));
    if kept == 0 {
        return Err(Stop::NotMeasured(remark));
    }
    cx.run.remark(remark);
    Ok(())
}

fn store(mut driver: Driver, lines: Vec<(usize, Payload)>, tally: &mut Tally) -> Verdict {
    driver.steps("create s1")?;
    let mut ordinary = Vec::new();
    for (number, payload) in lines {
        let hazards = Hazards::of(&payload);
        if hazards.ambiguous && !driver.can(Capability::Verbatim) {
            tally.not_sent += 1;
        } else if hazards.awkward || hazards.ambiguous {
            commit(&mut driver, std::mem::take(&mut ordinary), Tolerance::Strict, tally)?;
            commit(&mut driver, vec![(number, payload)], Tolerance::AnyError, tally)?;
        } else {
            ordinary.push((number, payload));
            if ordinary.len() == COMMIT_LINES {
                commit(&mut driver, std::mem::take(&mut ordinary), Tolerance::Strict, tally)?;
            }
        }
    }
    commit(&mut driver, ordinary, Tolerance::Strict, tally)?;
    driver.conclude()
}

fn commit(
    driver: &mut Driver,
    lines: Vec<(usize, Payload)>,
    tolerance: Tolerance,
    tally: &mut Tally,
) -> Verdict {
    let (Some((first, _)), Some((last, _))) = (lines.first(), lines.last()) else { return Ok(()) };
    let range = if first == last { String::new() } else { format!(" … line-{last}") };
    let (text, count) = (format!("commit s1 line-{first}{range}"), lines.len());
    let mut parent = driver.known.model.last_entry("s1").map(|entry| entry.id.clone());
    let entry = |(number, payload)| {
        let id = format!("line-{number}");
        Entry::new(&id, parent.replace(id.clone()), "message", payload).into()
    };
    let writes = lines.into_iter().map(entry).collect();
    let call = Call::Commit { session: "s1".to_owned(), writes, expected_seq: None };
    match driver.call(&text, &call, tolerance)? {
        Ok(_) => tally.kept += count,
        Err(error) => {
            tally.refused += count;
            // Each unknown outcome doubles the states that the model keeps, until a read settles it.
            if !error.kind().is_refusal() {
                driver.audit()?;
            }
        }
    }
    Ok(())
}
