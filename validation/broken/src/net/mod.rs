//! Defects that show only when a link breaks, a server dies, or two clients interleave.

mod client;
mod server;

use std::time::Duration;

use client::Flaw::{self, *};
use client::Lists;
pub use server::list_server;
use server::{KEEPS_NOTHING, KEEPS_SYNCED, KEEPS_UNSYNCED};

use crate::Defect;
use crate::defect::Subject;

type Rules = &'static [&'static str];

#[rustfmt::skip]
const CLIENTS: &[(&str, Flaw, Rules, &str)] = &[
    ("link-error-swallowed", SwallowsWriteErrors, &["net.lost-request", "net.idle"], "a commit logs a connection error, and goes on"),
    ("unreachable-is-empty", FailedReadIsEmpty, &["net.lost-request", "net.idle"], "a read that fails gives no entries"),
    ("append-retried", Retries, &["net.lost-reply"], "a request is sent again when its link breaks"),
    ("broken-link-is-busy", BrokenLinkIsBusy, &["net.lost-reply"], "a connection error is reported as a refusal"),
    ("request-for-each-entry", RequestForEachEntry, &["net.lost-request", "net.client-killed"], "a commit makes a request for each entry"),
    ("pipeline-without-transaction", PipelinesEntries, &["net.half-message"], "a commit's entries are pipelined, with no transaction"),
    ("hang-up-ends-reply", HangUpEndsReply, &["net.half-message"], "the end of the stream is taken for the end of a reply"),
    ("never-reconnects", NeverReconnects, &["net.recovers"], "a link that has broken is kept"),
    ("commit-rewrites-list", CommitRewrites, &["concurrency.scheduled"], "a commit reads the log, and writes it back longer"),
    ("pop-rewrites-list", PopRewrites, &["concurrency.scheduled"], "pop reads the log, and writes it back shorter"),
    ("set-up-clears-namespace", SetUpClears, &["concurrency.scheduled-connect"], "a connection finds no schema, and later makes an empty one"),
    ("set-up-fails-if-done", SetUpFailsIfDone, &["concurrency.scheduled-connect-succeeds"], "making the schema fails if another has just made it"),
];

#[rustfmt::skip]
const IMPATIENT_CLIENTS: &[(&str, Flaw, Rules, &str)] = &[
    ("append-retried-after-timeout", Retries, &["net.stall"], "a request is sent again when its reply is late"),
    ("link-kept-after-timeout", KeepsLinkAfterTimeout, &["net.stall"], "a late reply is taken for that of the next request"),
];

#[rustfmt::skip]
const SERVERS: &[(&str, &str, Rules, &str)] = &[
    ("server-keeps-nothing", KEEPS_NOTHING, &["crash.server-killed", "crash.commit"], "the server has its data in memory alone"),
    ("server-never-syncs", KEEPS_UNSYNCED, &["power.commit"], "the server writes its log, and does not sync it"),
];

pub(crate) fn defects() -> Vec<Defect> {
    let patient = ("lists", Lists { flaw: None, timeout: None });
    let impatient =
        ("impatient-lists", Lists { flaw: None, timeout: Some(Duration::from_secs(1)) });
    let plant = |(base, sound): (&str, Lists), flaw, keeps, name, rules, description| {
        let broken = Subject::store(Lists { flaw, ..sound });
        let mut defect =
            Defect::new(name, rules, description, (base, Subject::store(sound)), broken);
        (defect.sound.server, defect.broken.server) = (Some(KEEPS_SYNCED), Some(keeps));
        defect
    };
    let mut defects = Vec::new();
    for (base, table) in [(patient, CLIENTS), (impatient, IMPATIENT_CLIENTS)] {
        for &(name, flaw, rules, description) in table {
            defects.push(plant(base, Some(flaw), KEEPS_SYNCED, name, rules, description));
        }
    }
    for &(name, keeps, rules, description) in SERVERS {
        defects.push(plant(patient, None, keeps, name, rules, description));
    }
    defects
}
