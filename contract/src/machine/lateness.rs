//! Telling a slow store from a hung one, once a call is past its time limit.

use std::fs;
use std::time::Duration;

use super::Stopwatch;

const LONGEST_GRACE: Duration = Duration::from_secs(5);
/// The unit of processor time in `/proc`, on every Linux.
const TICK: Duration = Duration::from_millis(10);

/// What became of a call in the time just after its limit.
pub(crate) enum Lateness {
    /// It returned, this long after it began.
    Slow(Duration),
    /// Its process went on using the processor.
    Working,
    Hung,
}

impl Lateness {
    /// Watches a little longer. `returns_within` waits for the call, at most for the time given.
    pub fn find(
        limit: Duration,
        process: Option<u32>,
        returns_within: impl FnOnce(Duration) -> bool,
    ) -> Self {
        let (grace, stopwatch) = ((limit * 3).min(LONGEST_GRACE), Stopwatch::start());
        let used = || process.map_or(Duration::ZERO, processor_time);
        let before = used();
        if returns_within(grace) {
            Self::Slow(limit + stopwatch.elapsed())
        } else if used().saturating_sub(before) > grace / 20 {
            Self::Working
        } else {
            Self::Hung
        }
    }

    /// Advice, unless the call hangs.
    pub fn advice(&self) -> Option<String> {
        let seen = match self {
            Self::Slow(taken) => format!("It is slow, not hung: the answer came after {taken:.1?}"),
            Self::Working => "It is still using the processor, so it is slow or in a loop".into(),
            Self::Hung => return None,
        };
        Some(format!("{seen}. Raise the limit with --timeout"))
    }
}

/// What a process and its living descendants have used. It is zero where there is no `/proc`.
fn processor_time(process: u32) -> Duration {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let stat = read(format!("/proc/{process}/stat").into());
    // After the name, which may hold anything: the 14th and 15th fields, user and system time.
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    let own: u32 = fields.skip(11).take(2).flat_map(str::parse::<u32>).sum();
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: String = threads.map(|thread| read(thread.path().join("children"))).collect();
    TICK * own + children.split_whitespace().flat_map(str::parse).map(processor_time).sum()
}
