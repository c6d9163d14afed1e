//! What the release b6c97d3 added.

use std::fmt::{Debug, Display};
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sessionproof::host::{Feature, Host};
use sessionproof::layer::{Call, Reply};
use sessionproof::report::{
    BackendReport, Cause, Diagnosis, DurabilityReport, Evidence, Moment, Report, RuleResult,
    Selection, Share, SkipReason,
};
use sessionproof::{
    Annotations, Backend, Capability, Durability, Entry, Level, Listing, Meta, Metadata, Page,
    Payload, Place, Result, SessionRepo, Suite,
};
use sessionproof_faults::{
    self as faults, Attributes, CallKind, Crashes, Exposure, Fate, Hold, LinkFault, NotMeasured,
    Recorder, Recording, Relay, SparseFile, SpawnError, SyncGap, Traced, Turn,
};

use crate::{Shared, Stored, Value, any};

named! {
    Capability {
        Retention = "retention", Rewind = "rewind", Update = "update",
        Compact = "compact", Recent = "recent", Metadata = "metadata",
        PagedListing = "paged-listing", Owners = "owners", Pop = "pop",
        LazySessions = "lazy-sessions", OneWrite = "one-write", PermanentValues = "permanent-values",
        ForkNewIds = "fork-new-ids", Overlap = "overlap", SingleWriterSessions = "single-writer-sessions",
    }
    Feature { Compaction = "compaction" }
    SkipReason {
        Unclaimed = "unclaimed", NeedsThorough = "needs-thorough", NeedsInput = "needs-input",
        CannotTrace = "cannot-trace", OutOfReach = "out-of-reach", Unmodelled = "unmodelled",
        Unexercised = "unexercised", StoreFails = "store-fails",
    }
}

implement!(Listing, Page, Selection, Share => Stored);
implement!(Report, BackendReport, RuleResult, Evidence, Cause, Diagnosis => Value + Serialize + DeserializeOwned);
implement!(Share, LinkFault, Turn => Value + Display);
implement!(Selection, Attributes, SparseFile => Value + Default);
implement!(Exposure, SyncGap, LinkFault, Share => Value + Copy);
implement!(Relay => Shared + Debug);

fields!(Place { owner: Option<String>, host: Option<String>, port: Option<u16>, url: Option<String> });
fields!(Listing { sessions: Vec<Meta>, next: Option<String> });
fields!(Page { limit: usize, cursor: Option<String> });
fields!(Report { selection: Selection, partial: bool });
fields!(Selection { filters: Vec<String>, rules: Vec<String>, skips: Vec<String>, required: Vec<String> });
fields!(Selection { level: Option<Level>, shard: Option<Share>, quick: bool, thorough: bool });
fields!(Share { number: usize, of: usize });
fields!(BackendReport { claims: Vec<String>, causes: Vec<Cause>, unmeasured_durability: Option<Durability> });
fields!(DurabilityReport { failed: Option<Durability>, without_thorough: bool });
fields!(RuleResult { skip_reason: Option<SkipReason>, intermittent: bool, further_evidence: Vec<Evidence> });
fields!(Evidence { diagnosis: Option<Diagnosis>, stack: Option<String>, raised_at: Option<String>, known: bool });
fields!(Moment { location: Option<String> });
fields!(Cause { id: String, title: String, rules: Vec<String>, location: Option<String>, derived: bool });
fields!(Diagnosis { id: String, title: String, location: Option<String>, fix: String, proof: String });
fields!(SyncGap { change: usize, before: usize, covered_by: Option<usize>, exposure: Exposure, is_name: bool });
fields!(Turn { link: usize, sent: usize, answered: usize, fault: Option<LinkFault> });

items! {
    Place::owned_by => fn(Place, String) -> Place;
    Listing::new => fn(Vec<Meta>, Option<String>) -> Listing;
    Page::new => fn(usize, Option<String>) -> Page;
    Reply::Listing => fn(Listing) -> Reply;
    Reply::Metadata => fn(Metadata) -> Reply;
    SkipReason::is_not_measured => fn(SkipReason) -> bool;
    Suite::skip, Suite::server, Suite::upstream => fn(Suite, &'static str) -> Suite;
    Suite::freeze, Suite::upgrade_from_frozen, Suite::bug_reports => fn(Suite, PathBuf) -> Suite;
    Suite::upgrade_from => fn(Suite, &Command) -> Suite;
    Suite::upgrade_from_backend => fn(Suite, Arc<dyn Backend>) -> Suite;
    Suite::quick => fn(Suite, bool) -> Suite;
    Suite::shard => fn(Suite, usize, usize) -> Suite;
    Suite::each_result => fn(Suite, fn(&str, &RuleResult)) -> Suite;
    Suite::when_interrupted => fn(Suite, fn(&Report)) -> Suite;
    sessionproof_postgres::Postgres::address => fn(&sessionproof_postgres::Postgres) -> Option<String>;

    faults::tell_source_lines => fn();
    faults::Call::location => fn(&faults::Call) -> Option<&str>;
    faults::Call::was_outrun_by_a_reply => fn(&faults::Call) -> bool;
    CallKind::Attributes, CallKind::Lock, CallKind::Read => CallKind;
    Exposure::Acknowledged, Exposure::Overtaken, Exposure::Renamed => Exposure;
    Fate::HalfTruncated => Fate;
    LinkFault::LoseRequest, LinkFault::HalfRequest, LinkFault::HoldRequest => LinkFault;
    LinkFault::LoseReply, LinkFault::HalfReply, LinkFault::HoldReply => LinkFault;
    NotMeasured::Obstructed => fn(String) -> NotMeasured;
    NotMeasured::OtherDevice => fn(PathBuf) -> NotMeasured;
    NotMeasured::Refused => fn(&'static str) -> NotMeasured;
    Crashes::disk_model => fn(Crashes) -> Option<faults::DiskModel>;
    Recorder::spawn_seeing_reads => fn(Command) -> Result<Traced, SpawnError>;
    Recorder::mark_reply => fn(&Recorder, u64);
    Recorder::slow_disk => fn(&Recorder, bool);
    Recorder::refused => fn(&Recorder) -> Option<&'static str>;
    Recorder::hold_any => fn(&Recorder, PathBuf, fn(&faults::Call) -> bool) -> Hold;
    Recording::maps_files => fn(&Recording) -> bool;
    Recording::with_failed_syncs_dropping_pages => fn(&Recording) -> Recording;
    Relay::to => fn(&[SocketAddr]) -> io::Result<Relay>;
    Relay::port => fn(&Relay) -> u16;
    Relay::begin => fn(&Relay, Option<(usize, LinkFault)>);
    Relay::redirect => fn(&Relay, &[SocketAddr]);
    Relay::release => fn(&Relay);
    Relay::cut_links => fn(&Relay) -> usize;
    Relay::settle, Relay::wait_for_fault => fn(&Relay, Duration) -> bool;
    Relay::turns => fn(&Relay) -> Vec<Turn>;
    Attributes::read => fn(&Path) -> io::Result<Attributes>;
    Attributes::apply => fn(&Attributes, &Path) -> io::Result<()>;
    Attributes::mode => fn(&Attributes) -> Option<u32>;
    SparseFile::zeros => fn(u64) -> SparseFile;
    SparseFile::read => fn(&Path) -> io::Result<SparseFile>;
    SparseFile::write => fn(&mut SparseFile, u64, &[u8]);
    SparseFile::save => fn(&SparseFile, &Path) -> io::Result<()>;
    SparseFile::size => fn(&SparseFile) -> u64;
}

fn edits(repo: &mut dyn SessionRepo, host: &dyn Host) -> Result<()> {
    let _: Option<Entry> = repo.pop("s")?;
    let _: Vec<Entry> = repo.recent("s", any::<usize>())?;
    let _: Metadata = repo.metadata("s")?;
    let _: Listing = repo.list_page(any::<&Page>())?;
    repo.rewind("s", "e")?;
    repo.update("s", "e", any::<&Payload>())?;
    repo.compact("s", "e", any::<&[Entry]>())?;
    repo.annotate("s", any::<&Annotations>())?;
    host.compact("s")
}

fn calls(session: fn() -> String) -> [Call; 8] {
    [
        Call::Pop { session: session() },
        Call::Rewind { session: session(), to: any::<String>() },
        Call::Update { session: session(), id: any::<String>(), payload: any::<Payload>() },
        Call::Compact {
            session: session(),
            through: any::<String>(),
            entries: any::<Vec<Entry>>(),
        },
        Call::Annotate { session: session(), fields: any::<Annotations>() },
        Call::Recent { session: session(), last: any::<usize>() },
        Call::Metadata { session: session() },
        Call::ListPage { page: any::<Page>() },
    ]
}
