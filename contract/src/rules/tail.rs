//! A log file that was cut short or damaged.

use std::ops::Range;

use super::Table;
use super::log_file::{Edited, LogFile};
use super::on_disk::filler;
use crate::harness::{Context, Stop, Verdict};
use crate::text::counted;
use crate::{Capability, ErrorKind};

pub(super) const RULES: Table = &[
    ("tail.append-only", append_only),
    ("tail.torn", torn),
    ("tail.zeros", zeros),
    ("tail.damage", damage),
    ("tail.damage-is-corrupt", damage_is_corrupt),
    ("tail.header", header),
    ("tail.garbled-last", garbled_last),
    ("tail.checksums", checksums),
];

const WIDE_CHARACTERS: &str =
    r#"commit s1 e2(payload={"text":"é € 😀, and longer than the next"})"#;
const SEVERAL_WRITES: &str = "commit s1 e2 e3";

/// What is written over a record: each breaks some format's parser.
const GARBAGE: [&[u8]; 4] = [b"\0\0\0\0\0\0\0\0", b"\xff\xfe\"\x01}{\"\xff", b"\n", b"\""];

/// Every offset of a short range; of a long one, its ends and a seeded sample.
fn offsets(cx: &Context, range: Range<usize>, most: usize) -> Vec<usize> {
    let most = cx.run.samples(most, most * 20);
    if range.len() <= most {
        return range.collect();
    }
    let ends = most / 4;
    let mut middle =
        cx.run.rng().choose_multiple(range.start + ends..range.end - ends, most - 2 * ends);
    middle.sort_unstable();
    (range.start..range.start + ends).chain(middle).chain(range.end - ends..range.end).collect()
}

fn append_only(cx: &Context) -> Verdict {
    let log =
        LogFile::write(cx, &["commit s1 e1", SEVERAL_WRITES, "commit s1 e4(parent=e1)"], false)?;
    log.edited("copied", |_| {})?.executor.run("audit; reconnect; audit")
}

/// The session must go on from here, whichever call comes first.
fn goes_on(mut edited: Edited, reads_first: bool) -> Verdict {
    let read = if reads_first { "entries s1" } else { "" };
    edited.executor.run(format!("{read}; commit s1 next; reconnect; entries s1; audit"))
}

fn torn(cx: &Context) -> Verdict {
    let mut cuts = 0;
    let long = format!(r#"commit s1 e2(payload={{"text":"{}"}})"#, padding("e2", 70_000));
    for (commits, most_cuts) in [
        (&["commit s1 e1", SEVERAL_WRITES][..], 600),
        // Before the cut too, for a repair that counts characters.
        (&[r#"commit s1 e1(payload={"text":"€"})"#, WIDE_CHARACTERS], 600),
        (&["commit s1 e1"], 600),
        // Longer than the block that a repair might search for the last whole record.
        (&["commit s1 e1", &long], 8),
    ] {
        let log = LogFile::write(cx, commits, false)?;
        let last = log.last_record();
        // With no header of its own, the first record may hold one.
        if last.start == 0 {
            continue;
        }
        for cut in offsets(cx, last.start + 1..last.end, most_cuts) {
            let note = format!(
                "log cut {} into step {}",
                counted(cut - last.start, "byte"),
                log.last_step
            );
            for reads_first in [false, true] {
                goes_on(log.torn(&note, |bytes| bytes.truncate(cut))?, reads_first)?;
            }
            cuts += 1;
        }
    }
    cx.run.remark(counted(cuts, "cut"));
    Ok(())
}

fn zeros(cx: &Context) -> Verdict {
    let log = LogFile::write(cx, &["commit s1 e1", WIDE_CHARACTERS], false)?;
    let last = log.last_record();
    for reads_first in [false, true] {
        for count in [1, 7, 512, 4096, 70_000] {
            let note = format!("{} added to the log", counted(count, "zero byte"));
            goes_on(log.edited(&note, |bytes| bytes.resize(bytes.len() + count, 0))?, reads_first)?;
        }
        for from in offsets(cx, last.clone(), 40) {
            let note = format!(
                "log zeroed from {} into step {}",
                counted(from - last.start, "byte"),
                log.last_step
            );
            goes_on(log.torn(&note, |bytes| bytes[from..].fill(0))?, reads_first)?;
        }
    }
    Ok(())
}

/// Three records whose middles are well clear of any framing, beside a second session.
fn padded_log<'c>(cx: &'c Context) -> Verdict<LogFile<'c>> {
    let commit = |id| format!(r#"commit s1 {id}(payload={{"text":"{}"}})"#, padding(id, 400));
    LogFile::write(cx, &["e1", "e2", "e3"].map(commit).each_ref().map(String::as_str), true)
}

fn padding(id: &str, length: usize) -> String {
    filler(id.bytes().map(u64::from).sum(), length)
}

fn overwritten<'c>(
    log: &LogFile<'c>,
    what: &str,
    at: usize,
    garbage: &[u8],
) -> Verdict<Edited<'c>> {
    let note =
        format!("\"{}\" written over byte {at} of the log, in {what}", garbage.escape_ascii());
    log.edited(&note, |bytes| {
        bytes.iter_mut().skip(at).zip(garbage).for_each(|(byte, new)| *byte = *new)
    })
}

fn each_damage(cx: &Context, judge: fn(Edited) -> Verdict) -> Verdict {
    let log = padded_log(cx)?;
    for (record, what) in [(1, "the second commit"), (0, "the first commit")] {
        let Range { start, end } = log.record(record);
        for (garbage, twelfths) in GARBAGE.into_iter().flat_map(|it| [5, 6, 7].map(|at| (it, at))) {
            judge(overwritten(&log, what, start + (end - start) * twelfths / 12, garbage)?)?;
        }
    }
    Ok(())
}

fn damage(cx: &Context) -> Verdict {
    each_damage(cx, |mut edited| {
        let refused =
            edited.read(3, |kind| kind != ErrorKind::NotFound, "corrupt, or every entry")?;
        edited.others_work()?;
        if refused { edited.bytes_are_kept() } else { Ok(()) }
    })
}

fn damage_is_corrupt(cx: &Context) -> Verdict {
    // Entries that are lost without an error are the other rule's matter.
    each_damage(cx, |mut edited| {
        edited.read(0, |kind| kind == ErrorKind::Corrupt, "corrupt").map(drop)
    })
}

fn header(cx: &Context) -> Verdict {
    let log = padded_log(cx)?;
    let length = log.record(0).start;
    if length == 0 {
        return Err(Stop::unexercised("`create` writes no header"));
    }
    // A header that lacks only its terminator is as good as whole.
    for cut in offsets(cx, 1..length.saturating_sub(1), 24) {
        let mut edited = log
            .edited(&format!("log cut {} into its header", counted(cut, "byte")), |it| {
                it.truncate(cut)
            })?;
        edited.read(3, |_| true, "an error")?;
        edited.others_work()?;
    }
    for (garbage, at) in
        GARBAGE.into_iter().flat_map(|it| [0, length / 3, length / 2].map(|at| (it, at)))
    {
        let mut edited =
            overwritten(&log, "its header", at, &garbage[..garbage.len().min(length - at)])?;
        let refused = edited.read(3, |_| true, "an error, or every entry")?;
        edited.others_work()?;
        if refused {
            edited.bytes_are_kept()?;
        }
    }
    Ok(())
}

fn garbled_last(cx: &Context) -> Verdict {
    let log = padded_log(cx)?;
    let Range { start, end } = log.last_record();
    let edited = overwritten(&log, "the last commit", start.midpoint(end), GARBAGE[1])?;
    edited.exact_or(|kind| kind == ErrorKind::Corrupt, "corrupt")
}

fn checksums(cx: &Context) -> Verdict {
    let second =
        if cx.can(Capability::Values) { "commit s1 e2 set(ui k 1) e3" } else { SEVERAL_WRITES };
    let log = LogFile::write(cx, &["commit s1 e1", second, "commit s1 e4"], false)?;
    let earlier = offsets(cx, log.record(0).start..log.last_record().start, 600);
    for (at, bit) in earlier.iter().flat_map(|at| [0x01, 0x20].map(|bit| (*at, bit))) {
        let edited = log
            .edited(&format!("bit {bit:#04x} of byte {at} of the log flipped"), |bytes| {
                bytes[at] ^= bit
            })?;
        edited.exact_or(|kind| kind != ErrorKind::NotFound, "corrupt")?;
    }
    cx.run.remark(counted(earlier.len(), "byte"));
    Ok(())
}
