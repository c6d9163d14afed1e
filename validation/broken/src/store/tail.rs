//! Log files that are misread, or badly repaired.

use super::base::{Flaw, Framing, LogFiles};
use super::plant::{Draft, defect};
use crate::Defect;

type Base = (&'static str, LogFiles);

const LINES: Base = ("lines", LogFiles { framing: Framing::Lines, has_header: true, flaw: None });
const BARE_LINES: Base = ("lines-without-header", LogFiles { has_header: false, ..LINES.1 });
const FRAMES: Base = ("frames", LogFiles { framing: Framing::Frames, ..LINES.1 });

pub(super) fn defects() -> Vec<Defect> {
    [format(), torn(), damage()].into_iter().flatten().collect()
}

fn format() -> Vec<Defect> {
    vec![
        defect(
            "id-joined-to-path",
            &["ids.contained"],
            "the session's id is joined to the folder unchecked",
        )
        .flaw(LINES, Flaw::RawNames),
        defect(
            "size-in-header",
            &["tail.append-only"],
            "each commit writes the file's size into its header",
        )
        .flaw(LINES, Flaw::CountsInHeader),
        defect(
            "empty-record-ends-log",
            &["log.empty-commit"],
            "the reader takes an empty commit's record for the end of the log",
        )
        .flaw(LINES, Flaw::EmptyRecordEnds),
        defect(
            "splits-at-u2028",
            &["payload.line-breaks"],
            "the reader also splits lines at U+2028",
        )
        .flaw(BARE_LINES, Flaw::SplitsAtSeparators),
    ]
}

fn torn() -> Vec<Defect> {
    vec![
        defect(
            "appends-to-torn-line",
            &["tail.torn"],
            "the reader skips a torn line, and the next commit is appended to it",
        )
        .flaw(LINES, Flaw::KeepsTornBytes),
        defect(
            "repairs-only-on-read",
            &["tail.torn"],
            "a read removes a torn record, and a commit that comes first does not",
        )
        .flaw(FRAMES, Flaw::RepairsOnlyOnRead),
        defect(
            "repairs-only-short-tails",
            &["tail.torn"],
            "the repair looks for the last line break only in the last 4 KiB",
        )
        .flaw(LINES, Flaw::RepairsOnlyShortTails),
        defect(
            "repairs-by-characters",
            &["tail.torn"],
            "the repair counts the good part in characters, and cuts the file in bytes",
        )
        .flaw(LINES, Flaw::RepairsByCharacters),
        defect(
            "torn-is-corrupt",
            &["tail.torn"],
            "a torn last record locks the whole session away",
        )
        .flaw(BARE_LINES, Flaw::RefusesTorn),
        defect(
            "keeps-unterminated-line",
            &["tail.torn"],
            "a last line that lacks only its line break is kept, and the next commit joins it",
        )
        .flaw(LINES, Flaw::KeepsUnterminated),
        defect(
            "decodes-before-splitting",
            &["tail.torn"],
            "the file is decoded as a whole, which fails if it ends inside a character",
        )
        .flaw(LINES, Flaw::DecodesWholeFile),
        defect(
            "record-per-entry",
            &["tail.torn"],
            "each entry is a record of its own, so a cut leaves half a commit",
        )
        .flaw(LINES, Flaw::RecordPerEntry),
        defect(
            "appends-behind-zeros",
            &["tail.zeros"],
            "zeros at the end are ignored, and the next commit goes behind them",
        )
        .flaw(FRAMES, Flaw::KeepsZeros),
    ]
}

fn damage() -> Vec<Defect> {
    vec![
        defect(
            "zeros-hide-later-records",
            &["tail.damage"],
            "the log is taken to end at its first zero byte",
        )
        .flaw(LINES, Flaw::EndsAtZero),
        defect(
            "skips-damage",
            &["tail.damage", "damage.reported"],
            "the reader skips a record that does not parse",
        )
        .flaw(LINES, Flaw::SkipsDamage),
        defect(
            "damage-ends-log",
            &["tail.damage"],
            "a damaged record is taken for the end of the log",
        )
        .flaw(FRAMES, Flaw::StopsAtDamage),
        defect(
            "refuses-then-resets",
            &["tail.damage"],
            "a damaged file gives corrupt once, and is then started afresh",
        )
        .flaw(BARE_LINES, Flaw::RefusesThenCuts),
        defect(
            "damage-has-no-kind",
            &["tail.damage-is-corrupt"],
            "the parser's error is passed on with no kind",
        )
        .flaw(LINES, Flaw::DamageIsIo),
        defect(
            "damaged-header-is-new",
            &["tail.header"],
            "a file whose header does not parse is taken for a new session",
        )
        .flaw(LINES, Flaw::DamagedHeaderIsNew),
        defect(
            "damage-fails-list",
            &["tail.header", "tail.damage"],
            "one damaged file makes the whole listing fail",
        )
        .flaw(LINES, Flaw::DamageFailsList),
        defect(
            "garbled-last-is-torn",
            &["tail.garbled-last"],
            "any last record that does not parse is taken for torn",
        )
        .flaw(LINES, Flaw::DamagedLastIsTorn),
        defect(
            "checksum-not-checked",
            &["tail.checksums"],
            "checksums are written, and never compared",
        )
        .flaw(FRAMES, Flaw::IgnoresChecksum),
        defect(
            "length-not-covered",
            &["tail.checksums"],
            "a damaged length makes the rest of the file look torn",
        )
        .flaw(FRAMES, Flaw::TrustsLength),
    ]
}

impl Draft {
    fn flaw(self, base: Base, flaw: Flaw) -> Defect {
        self.in_store(base, LogFiles { flaw: Some(flaw), ..base.1 })
    }
}
