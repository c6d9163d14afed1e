//! What is measured, how often, and in which order.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use sessionproof::{Capability, Durability};

use super::client::Client;
use super::figures::{Figures, Skipped, Timing};
use super::growth::{Due, FACTOR, Samples};
use super::subject::Subject;

/// Enough for a p99 that is not the slowest sample.
const COMMITS: usize = 200;
const ROUNDS: usize = 9;
/// Entries in each commit that fills a log.
const BATCH: usize = 100;
/// A session costs a store more than an entry does, so a listing has fewer.
const ENTRIES_PER_SESSION: usize = 10;

pub fn measure(subject: &Subject, dir: &Path, n: usize, bar: &ProgressBar) -> Result<Figures> {
    let claims = subject.backend.claims();
    let mut figures = Figures::new(&subject.backend.name(), claims.durability);
    let mut allows = |operation, allowed: bool, reason: &'static str| {
        figures.skipped.extend((!allowed).then_some(Skipped { operation, reason }));
        allowed
    };
    let reopens =
        allows("reopen", claims.durability > Durability::None, "needs durability `restart`");
    let forks = allows("fork", claims.has(Capability::Fork), "needs the claim `fork`");
    let lists = allows("list", claims.has(Capability::Listing), "needs the claim `listing`");

    let sessions = n / ENTRIES_PER_SESSION;
    let sampling =
        COMMITS + ROUNDS * [true, reopens, forks, lists].iter().filter(|it| **it).count();
    let filling = n.div_ceil(BATCH)
        + (FACTOR * n).div_ceil(BATCH)
        + usize::from(lists) * (1 + FACTOR) * sessions;
    bar.set_length((sampling + filling) as u64);

    let mut logs = Pair::new(subject, dir, "entries", n, bar)?;
    logs.fill(BATCH, |client, count| client.commit(count).map(drop))?;
    let read = logs.sample("read", Due::Linear, ROUNDS, Client::read)?;
    let reopen =
        reopens.then(|| logs.sample("reopen", Due::Linear, ROUNDS, Client::reopen)).transpose()?;
    let fork = forks.then(|| logs.sample("fork", Due::Linear, ROUNDS, Client::fork)).transpose()?;
    // Last, since it lengthens the logs.
    let commit = logs.sample("commit", Due::Constant, COMMITS, |client| client.commit(1))?;
    logs.close()?;
    figures.operations.extend([Some(commit), reopen, Some(read), fork].into_iter().flatten());

    if lists {
        let mut listings = Pair::new(subject, dir, "sessions", sessions, bar)?;
        listings.fill(1, |client, _| client.add_session())?;
        figures.operations.push(listings.sample("list", Due::Linear, ROUNDS, Client::list)?);
        listings.close()?;
    }
    Ok(figures)
}

/// A smaller place and a larger one.
struct Pair<'a> {
    clients: [Client<'a>; 2],
    sizes: [usize; 2],
    unit: &'static str,
    bar: &'a ProgressBar,
}

impl<'a> Pair<'a> {
    fn new(
        subject: &'a Subject,
        dir: &Path,
        unit: &'static str,
        size: usize,
        bar: &'a ProgressBar,
    ) -> Result<Self> {
        let clients = [Client::new(subject, dir)?, Client::new(subject, dir)?];
        Ok(Self { clients, sizes: [size, FACTOR * size], unit, bar })
    }

    fn fill(&mut self, step: usize, add: impl Fn(&mut Client, usize) -> Result<()>) -> Result<()> {
        for (client, size) in self.clients.iter_mut().zip(self.sizes) {
            for done in (0..size).step_by(step) {
                add(client, step.min(size - done))?;
                self.bar.inc(1);
            }
        }
        Ok(())
    }

    /// The two take turns, so that a busy spell on the machine slows both alike.
    fn sample(
        &mut self,
        name: &'static str,
        due: Due,
        rounds: usize,
        operation: impl Fn(&mut Client<'a>) -> Result<Duration>,
    ) -> Result<Timing> {
        // A busy machine interrupts a long call and spares a short one, which would pass for growth.
        // So a sample of the smaller place is the mean of as many calls as make the same work.
        let calls = [if due == Due::Linear { FACTOR } else { 1 }, 1];
        let mut times = [Vec::new(), Vec::new()];
        for round in 0..rounds {
            for side in [round % 2, 1 - round % 2] {
                let took = (0..calls[side]).map(|_| operation(&mut self.clients[side]));
                times[side].push(took.sum::<Result<Duration>>()? / calls[side] as u32);
            }
            self.bar.inc(1);
        }
        Ok(Timing::new(name, due, self.unit, self.sizes, &times.map(Samples::new)))
    }

    fn close(mut self) -> Result<()> {
        self.clients.iter_mut().try_for_each(Client::disconnect)
    }
}
