//! A program that is ready for rules, with the few sandboxes that they take turns in.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::env;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::base::Base;
use super::flaw::Found;
use super::greeting::greet;
use super::habits::Agent;
use super::program::Program;
use super::sandbox::Sandbox;
use crate::Durability;
use crate::harness::{Depth, Run, Scratch, Settings, Stop, Verdict};
use crate::pool::cores;
use crate::sync::Locked;

/// Each costs two turns to set up, and a program keeps a core busy.
const MOST_SITES: usize = 4;

pub(crate) struct Candidate {
    pub declared_durability: Durability,
    pub durability: Durability,
    pub(super) agent: Agent,
    /// Oldest first.
    pub(super) earlier_releases: Vec<Agent>,
    /// The flaws of each trial that several rules look at, once it has been played.
    pub(super) shared_trials: Mutex<HashMap<&'static str, SharedTrial>>,
    /// For the turns that serve many rules, which go on when the time of one is up.
    pub(super) setting_up: Run,
    sites: usize,
    /// Those that no rule is using. `None` is the leave to make one.
    idle: Mutex<Vec<Option<Site>>>,
    freed: Condvar,
    node_cache: Mutex<Option<Scratch>>,
    notes: Vec<String>,
}

pub(super) type SharedTrial = Arc<Mutex<Option<Vec<Found>>>>;

pub(super) struct Site {
    pub sandbox: Sandbox,
    pub base: OnceCell<Base>,
}

/// Gives its site back, also after a panic.
struct Lease<'c>(&'c Candidate, Option<Site>);

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut idle = self.0.idle.locked();
        let position = if self.1.is_some() { idle.len() } else { 0 };
        idle.insert(position, self.1.take());
        self.0.freed.notify_all();
    }
}

impl Candidate {
    /// Runs one turn of the program, and of each earlier release.
    pub fn open(
        program: &Arc<Program>,
        earlier_releases: &[Arc<Program>],
        durability: Option<Durability>,
        settings: &Settings,
    ) -> Verdict<Self> {
        let node_cache = Scratch::new(&env::temp_dir(), Depth::Shallow, |_| ())?;
        let sandbox = Sandbox::new(&node_cache.place.dir)?;
        let setting_up = Run::new(settings.clone(), String::new());
        let agent = greet(program, &sandbox, &setting_up)?;
        let greet_earlier = |release| {
            greet(release, &sandbox, &setting_up).map_err(|stop| match stop {
                Stop::Trouble(cause) => {
                    Stop::Trouble(format!("the earlier release in {}: {cause}", release.origin))
                }
                other => other,
            })
        };
        let earlier_releases =
            earlier_releases.iter().map(greet_earlier).collect::<Verdict<_>>()?;
        let notes = [
            sandbox.open_network.as_ref().map(|cause| {
                format!("the program had this machine's network, since no namespace could be made: {cause}")
            }),
            (!agent.has_a_tool()).then(|| "the program offers the model no tool, so no turn had a call".to_owned()),
        ];
        let sites = if settings.quick { cores().min(2) } else { (cores() + 1).min(MOST_SITES) };
        let first = Site { sandbox, base: OnceCell::new() };
        Ok(Self {
            declared_durability: program.durability,
            durability: durability.unwrap_or(program.durability),
            agent,
            earlier_releases,
            shared_trials: Mutex::default(),
            setting_up,
            sites,
            idle: Mutex::new((1..sites).map(|_| None).chain([Some(first)]).collect()),
            freed: Condvar::new(),
            node_cache: Mutex::new(Some(node_cache)),
            notes: notes.into_iter().flatten().collect(),
        })
    }

    pub fn name(&self) -> String {
        self.agent.program.name.clone()
    }

    /// Waits until a site is free.
    pub(super) fn with_a_site<T>(&self, work: impl FnOnce(&Site) -> Verdict<T>) -> Verdict<T> {
        let idle = self.freed.wait_while(self.idle.locked(), |idle| idle.is_empty());
        let taken = idle.unwrap_or_else(PoisonError::into_inner).pop().flatten();
        let mut lease = Lease(self, taken);
        let site = match lease.1.take() {
            Some(site) => site,
            None => {
                let cache = self.node_cache.locked().as_ref().map(|it| it.place.dir.clone());
                Site { sandbox: Sandbox::new(&cache.unwrap_or_default())?, base: OnceCell::new() }
            }
        };
        work(lease.1.insert(site))
    }

    /// Waits for any rule that was given up, removes its folders, and gives remarks for the closing summary.
    pub fn close(&self) -> Vec<String> {
        self.setting_up.is_cut.store(true, Ordering::SeqCst);
        let idle = self.freed.wait_while(self.idle.locked(), |idle| idle.len() < self.sites);
        idle.unwrap_or_else(PoisonError::into_inner).fill_with(|| None);
        self.node_cache.locked().take();
        self.notes.clone()
    }
}
