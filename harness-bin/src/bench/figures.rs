//! What was measured, as JSON and as a table.

use std::fmt;
use std::time::Duration;

use serde::Serialize;
use sessionproof::Durability;
use sessionproof::cli::printable;

use super::growth::{Due, FACTOR, Growth, Samples};

const SAMPLES_FOR_P99: usize = 100;

#[derive(Serialize)]
pub struct Document {
    schema: u32,
    backends: Vec<Figures>,
}

#[derive(Serialize)]
pub struct Figures {
    name: String,
    durability: Durability,
    pub operations: Vec<Timing>,
    pub skipped: Vec<Skipped>,
}

#[derive(Serialize)]
pub struct Skipped {
    pub operation: &'static str,
    pub reason: &'static str,
}

#[derive(Serialize)]
pub struct Timing {
    operation: &'static str,
    unit: &'static str,
    samples: usize,
    small: Times,
    large: Times,
    ratio: f64,
    due: Due,
    growth: Growth,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Times {
    size: usize,
    median_micros: f64,
    p99_micros: Option<f64>,
}

impl Document {
    pub fn new(backends: Vec<Figures>) -> Self {
        Self { schema: 1, backends }
    }
}

impl Figures {
    pub fn new(name: &str, durability: Durability) -> Self {
        let name = printable(name).replace('\n', " ");
        Self { name, durability, operations: Vec::new(), skipped: Vec::new() }
    }

    /// Whether some cost clearly grows faster than the data.
    pub fn grows(&self) -> bool {
        self.operations.iter().any(|it| it.growth == Growth::TooFast)
    }
}

impl Timing {
    pub fn new(
        operation: &'static str,
        due: Due,
        unit: &'static str,
        sizes: [usize; 2],
        samples: &[Samples; 2],
    ) -> Self {
        let [small, large] = [0, 1].map(|side| Times::new(sizes[side], &samples[side]));
        let (ratio, growth) = (large.median_micros / small.median_micros, due.judge(samples));
        Self { operation, unit, samples: samples[0].count(), small, large, ratio, due, growth }
    }

    fn remark(&self) -> Option<String> {
        let Self { operation, ratio, unit, .. } = self;
        let seen = format!("{ratio:.1} times as long with {FACTOR} times the {unit}");
        match (self.growth, self.due) {
            (Growth::Fine, _) => None,
            (Growth::Unclear, _) => Some(format!(
                "unclear: {operation} took {seen}, but its times scatter; measure again"
            )),
            (Growth::TooFast, Due::Constant) => Some(format!(
                "GROWS: {operation} takes {seen}, so writing a session costs more than linear time"
            )),
            (Growth::TooFast, Due::Linear) => Some(format!(
                "GROWS: {operation} takes {seen}, which is faster growth than the data's"
            )),
        }
    }
}

impl Times {
    fn new(size: usize, samples: &Samples) -> Self {
        let micros = |percent| samples.percentile(percent).as_nanos() as f64 / 1e3;
        let p99_micros = (samples.count() >= SAMPLES_FOR_P99).then(|| micros(99));
        Self { size, median_micros: micros(50), p99_micros }
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} (durability {})", self.name, self.durability)?;
        writeln!(f, "  {:10}{:>11}{:>11}{:>8}  sizes", "", "smaller", "larger", "ratio")?;
        for Timing { operation, unit, small, large, ratio, .. } in &self.operations {
            let times = columns([small.median_micros, large.median_micros]);
            writeln!(
                f,
                "  {operation:10}{times}{ratio:>8.1}  {} and {} {unit}",
                small.size, large.size
            )?;
            if let Some(p99) = small.p99_micros.zip(large.p99_micros) {
                writeln!(f, "  {:10}{}", "  p99", columns(p99.into()))?;
            }
        }
        for Skipped { operation, reason } in &self.skipped {
            writeln!(f, "  skipped {operation}: {reason}")?;
        }
        let mut remarks: Vec<_> = self.operations.iter().filter_map(Timing::remark).collect();
        if remarks.is_empty() {
            remarks.push("no cost was seen to grow faster than the data".to_owned());
        }
        remarks.iter().try_for_each(|remark| writeln!(f, "  {remark}"))
    }
}

fn columns(micros: [f64; 2]) -> String {
    micros.map(|it| format!("{:>11.1?}", Duration::from_secs_f64(it / 1e6))).concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_names_the_operation_that_outgrows_the_data() {
        let operation = |name, due, millis: [u64; 2]| {
            let samples = millis.map(|it| Samples::new(vec![Duration::from_millis(it); 100]));
            Timing::new(name, due, "entries", [10, 100], &samples)
        };
        let mut figures = Figures::new("store", Durability::Power);
        figures.operations.push(operation("read", Due::Linear, [1, 9]));
        assert!(figures.to_string().contains("no cost was seen to grow"));
        assert!(!figures.grows());

        figures.operations.push(operation("commit", Due::Constant, [1, 9]));
        assert!(figures.grows());
        let table = figures.to_string();
        assert!(table.contains("GROWS: commit takes 9.0 times as long with 10 times the entries"));
        assert!(!table.contains("GROWS: read") && !table.contains("no cost was seen"), "{table}");
    }
}
