//! Whether an operation's cost outgrows the data, judged so that noise accuses nobody.

use std::time::Duration;

use serde::Serialize;

/// How much more data the larger place holds.
pub const FACTOR: usize = 10;

/// An excess below this is what a processor's caches make of any store, and matters to no one.
const NEGLIGIBLE: Duration = Duration::from_micros(100);

/// How an operation's cost may depend on what the store holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Due {
    Constant,
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Growth {
    Fine,
    /// The medians are over the limit, but the samples scatter too much to be sure.
    Unclear,
    TooFast,
}

/// Times, sorted. There is at least one.
pub struct Samples(Vec<Duration>);

impl Samples {
    pub fn new(mut times: Vec<Duration>) -> Self {
        times.sort();
        Self(times)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// By nearest rank.
    pub fn percentile(&self, percent: usize) -> Duration {
        self.0[(self.count() * percent).div_ceil(100) - 1]
    }
}

impl Due {
    /// The largest ratio that passes. The next worse order of growth gives 10, or 100.
    fn limit(self) -> u32 {
        match self {
            Self::Constant => 2,
            Self::Linear => 30,
        }
    }

    pub fn judge(self, [small, large]: &[Samples; 2]) -> Growth {
        let exceeds = |of_small, of_large| {
            large.percentile(of_large) > small.percentile(of_small) * self.limit() + NEGLIGIBLE
        };
        if exceeds(75, 25) {
            Growth::TooFast
        } else if exceeds(50, 50) {
            Growth::Unclear
        } else {
            Growth::Fine
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn micros(times: &[u64]) -> Samples {
        Samples::new(times.iter().copied().map(Duration::from_micros).collect())
    }

    fn judge(due: Due, small: &[u64], large: &[u64]) -> Growth {
        due.judge(&[micros(small), micros(large)])
    }

    #[test]
    fn each_order_of_growth_is_told_from_the_next() {
        assert_eq!(judge(Due::Constant, &[500; 9], &[600; 9]), Growth::Fine);
        assert_eq!(judge(Due::Constant, &[500; 9], &[5_000; 9]), Growth::TooFast);
        assert_eq!(judge(Due::Linear, &[500; 9], &[5_000; 9]), Growth::Fine);
        assert_eq!(judge(Due::Linear, &[500; 9], &[50_000; 9]), Growth::TooFast);
    }

    #[test]
    fn sorting_and_a_colder_cache_are_not_too_fast() {
        assert_eq!(judge(Due::Linear, &[500; 9], &[13_000; 9]), Growth::Fine);
    }

    #[test]
    fn stalls_neither_accuse_nor_excuse() {
        let stalled = |usual| [usual, 900_000, usual, usual, usual, 800_000, usual, usual, usual];
        assert_eq!(judge(Due::Constant, &[500; 9], &stalled(500)), Growth::Fine);
        assert_eq!(judge(Due::Constant, &stalled(500), &[5_000; 9]), Growth::TooFast);
    }

    #[test]
    fn scattered_samples_are_unclear() {
        let large = [500, 500, 500, 500, 9_000, 9_000, 9_000, 9_000, 9_000];
        assert_eq!(judge(Due::Constant, &[500; 9], &large), Growth::Unclear);
    }

    #[test]
    fn a_few_microseconds_are_no_finding() {
        assert_eq!(judge(Due::Constant, &[1; 9], &[20; 9]), Growth::Fine);
        assert_eq!(judge(Due::Linear, &[0; 9], &[0; 9]), Growth::Fine);
    }

    #[test]
    fn percentiles_go_by_nearest_rank() {
        let samples = micros(&Vec::from_iter((1..=200).rev()));
        assert_eq!([50, 99].map(|it| samples.percentile(it).as_micros()), [100, 198]);
        assert_eq!(micros(&[7]).percentile(25).as_micros(), 7);
    }
}
