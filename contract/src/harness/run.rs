//! The settings and the tallies of one run of one rule.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::DiskModel;
use super::stop::{Stop, Verdict};
use super::watch::Watch;
use crate::machine::SpaceWatch;
use crate::report::SkipReason;
use crate::sync::Locked;

/// The user's choices that rules look at.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub seed: u64,
    pub timeout: Duration,
    pub thorough: bool,
    pub quick: bool,
    pub corpora: Vec<PathBuf>,
    pub disk_model: DiskModel,
    /// Where a failed crash state is left for the user.
    pub crash_folders: Option<PathBuf>,
    /// Where each cause gets a folder.
    pub bug_reports: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            seed: 0,
            timeout: Duration::from_secs(30),
            thorough: false,
            quick: false,
            corpora: Vec::new(),
            disk_model: DiskModel::Posix,
            crash_folders: None,
            bug_reports: None,
        }
    }
}

/// One run of one rule, on any kind of subject.
pub(crate) struct Run {
    pub settings: Settings,
    pub rule_id: String,
    /// A known-failures file lists the rule, so no one will study its failure.
    pub expected_to_fail: bool,
    /// The causes for which such a file lists the rule, unless it lists it for any.
    pub known_causes: Vec<String>,
    pub watch: Arc<Watch>,
    pub space: Arc<SpaceWatch>,
    /// The distinct crash states that the rule has built and judged.
    pub crash_states: AtomicU64,
    /// The races so far in which no client was held.
    pub free_races: AtomicU64,
    /// The rule has failed, and is now looking for the cause.
    pub has_failed: AtomicBool,
    /// Its time is up. What it finds from then on counts only if it had failed before.
    pub is_cut: AtomicBool,
    /// What a pass covered, where that is worth telling.
    pub remark: Mutex<String>,
}

impl Run {
    pub fn new(settings: Settings, rule_id: String) -> Self {
        Self {
            settings,
            rule_id,
            expected_to_fail: false,
            known_causes: Vec::new(),
            watch: Arc::default(),
            space: Arc::default(),
            crash_states: AtomicU64::new(0),
            free_races: AtomicU64::new(0),
            has_failed: AtomicBool::new(false),
            is_cut: AtomicBool::new(false),
            remark: Mutex::default(),
        }
    }

    /// Depends on the user's seed and the rule alone, so that a filtered run repeats a full one.
    pub fn rng(&self) -> fastrand::Rng {
        let mix = |seed: u64, byte: u8| fastrand::Rng::with_seed(seed ^ u64::from(byte)).u64(..);
        fastrand::Rng::with_seed(self.rule_id.bytes().fold(self.settings.seed, mix))
    }

    /// Stops a rule whose time is up.
    pub fn may_go_on(&self) -> Verdict {
        match self.is_cut.load(Ordering::SeqCst) {
            true => Err(Stop::NotMeasured(SkipReason::OutOfTime.because("its time is up"))),
            false => Ok(()),
        }
    }

    /// How much to try.
    pub fn budget(&self, by_default: usize, thorough: usize) -> usize {
        if self.settings.thorough { thorough } else { by_default }
    }

    /// How many samples to take, which a quick run may cut down without changing what is tried.
    pub fn samples(&self, by_default: usize, thorough: usize) -> usize {
        self.budget(by_default, thorough).div_ceil(if self.settings.quick { 4 } else { 1 })
    }

    /// Whether a failure with this cause is expected.
    pub fn knows(&self, cause: &str) -> bool {
        self.expected_to_fail || self.known_causes.iter().any(|it| it == cause)
    }

    pub fn remark(&self, remark: String) {
        *self.remark.locked() = remark;
    }
}
