//! What a store implements, and its calls as values.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::Arc;

use sessionproof::layer::{Call, Layer, Layered, Reply};
use sessionproof::{
    Backend, Branch, Capability, Claims, Clock, Data, Durability, Element, Entry, Error, ErrorKind,
    ForkPoint, Meta, Order, Payload, Place, Projection, Receipt, Result, Scan, SessionRepo,
    SystemClock, Totals, UnknownName, UsageRow, Value, Window, Write, Writers,
};

use crate::{Plain, Stored, any};

named! {
    Durability { None = "none", Restart = "restart", Process = "process", Power = "power" }
    Writers { One = "one", Many = "many" }
    Capability {
        Lifecycle = "lifecycle", Listing = "listing", Delete = "delete", Fork = "fork",
        ForkAt = "fork-at", Transfer = "transfer", LogFile = "log-file", Checksums = "checksums",
        Server = "server", AtomicCommit = "atomic-commit", CheckedEntries = "checked-entries",
        Verbatim = "verbatim", ExactNumbers = "exact-numbers", Seq = "seq",
        ConditionalCommit = "conditional-commit", Values = "values", BinaryValues = "binary-values",
        Lists = "lists", Usage = "usage", Projections = "projections", Alarms = "alarms",
        Scans = "scans", Flush = "flush", Ordered = "ordered",
    }
}

implement!(Entry, UsageRow, Totals, Write, Receipt, Call => Stored);
implement!(Meta, Order, Window, Scan, Branch, ForkPoint, Data, Value, Element, Projection => Stored + Eq);
implement!(Payload, Place => Stored + Eq + Hash);
implement!(Payload => Display + From<String> + for<'a> From<&'a str>);
implement!(Order, Totals, SystemClock => crate::Value + Copy + Default);
implement!(Window, Scan => Default);
implement!(Claims => crate::Value + Eq);
implement!(Reply => crate::Value + PartialEq);
implement!(ErrorKind => Plain + Hash + Display);
implement!(Error, UnknownName => crate::Value + Eq + std::error::Error);
implement!(Error => From<std::io::Error> + From<serde_json::Error>);
implement!(Write => From<Entry>);
implement!(SystemClock => Clock);
implement!(dyn Backend, dyn Clock => Send + Sync);
implement!(dyn SessionRepo, dyn Layer => Send);
implement!(Arc<dyn Backend>, Arc<Least> => Backend);
implement!(Layered<Least> => SessionRepo + Debug);

fields!(Claims { durability: Durability, writers: Writers });
fields!(Entry { id: String, parent: Option<String>, kind: String, payload: Payload });
fields!(Entry { seq: Option<u64>, timestamp: Option<u64> });
fields!(Meta { id: String, forked_from: Option<String> });
fields!(Window { from: Option<u64>, to: Option<u64>, cursor: Option<u64> });
fields!(Window { order: Order, limit: Option<usize> });
fields!(Scan { kind: Option<String>, window: Window });
fields!(Branch { leaf: String, stop_at_id: Option<String>, stop_at_type: Option<String> });
fields!(Branch { kind: Option<String>, cursor: Option<u64>, limit: Option<usize> });
fields!(ForkPoint { at: String, before: bool });
fields!(Value { key: String, data: Data, seq: Option<u64> });
fields!(Element { payload: Payload, seq: u64 });
fields!(UsageRow { id: String, entry: Option<String>, input: i64, output: i64, cost: f64 });
fields!(UsageRow { adjustment: bool, seq: Option<u64> });
fields!(Totals { messages: u64, input: i64, output: i64, cost: f64 });
fields!(Projection { name: String, source: String, order: u64, payload: Payload });
fields!(Place { dir: PathBuf, namespace: String });
fields!(Receipt { first: u64, seqs: Vec<u64>, timestamp: u64, totals: Option<Totals> });

items! {
    Claims::new => fn(Durability) -> Claims;
    Claims::writers => fn(Claims, Writers) -> Claims;
    Claims::with, Claims::without => fn(Claims, [Capability; 1]) -> Claims;
    Claims::with, Claims::without => fn(Claims, Option<Capability>) -> Claims;
    Claims::has => fn(&Claims, Capability) -> bool;
    |it| it.capabilities().next() => fn(&Claims) -> Option<Capability>;
    Entry::new => fn(&'static str, Option<String>, &'static str, &'static str) -> Entry;
    Entry::new => fn(String, Option<String>, String, Payload) -> Entry;
    Entry::stamped => fn(Entry, u64, u64) -> Entry;
    Meta::new => fn(&'static str, Option<String>) -> Meta;
    ErrorKind::NotFound, ErrorKind::AlreadyExists, ErrorKind::Invalid, ErrorKind::Conflict => ErrorKind;
    ErrorKind::Busy, ErrorKind::Corrupt, ErrorKind::Unsupported, ErrorKind::Io => ErrorKind;
    ErrorKind::name => fn(ErrorKind) -> &'static str;
    ErrorKind::is_refusal => fn(ErrorKind) -> bool;
    Error::new => fn(ErrorKind, u8) -> Error;
    Error::io => fn(u8) -> Error;
    Error::kind => fn(&Error) -> ErrorKind;
    Error::message => fn(&Error) -> &str;
    |it| it => fn(Result<(), u8>) -> std::result::Result<(), u8>;
    Payload::as_str => fn(&Payload) -> &str;
    Payload::validate => fn(&Payload) -> Result<()>;
    |it| match it { Order::Asc | Order::Desc => {} } => fn(Order);
    Branch::new => fn(&'static str) -> Branch;
    ForkPoint::at, ForkPoint::before => fn(&'static str) -> ForkPoint;
    Data::Json => fn(Payload) -> Data;
    Data::Bytes => fn(Vec<u8>) -> Data;
    Value::new => fn(&'static str, Data, Option<u64>) -> Value;
    Element::new => fn(&'static str, u64) -> Element;
    UsageRow::new => fn(&'static str, i64, i64, f64) -> UsageRow;
    Totals::new => fn(u64, i64, i64, f64) -> Totals;
    Projection::new => fn(&'static str, &'static str, u64, &'static str) -> Projection;
    Place::new => fn(&'static str, &'static str) -> Place;
    Receipt::new => fn(u64, usize, u64) -> Receipt;
    Receipt::with_totals => fn(Receipt, Totals) -> Receipt;
    SystemClock => SystemClock;
    Write::Entry => fn(Entry) -> Write;
    Write::Usage => fn(UsageRow) -> Write;
    Write::Projection => fn(Projection) -> Write;
    Call::apply => fn(&Call, &mut Least) -> Result<Reply>;
    |call, repo| call.apply(repo) => fn(&Call, &mut dyn SessionRepo) -> Result<Reply>;
    Call::session => fn(&Call) -> Option<&str>;
    Call::is_write => fn(&Call) -> bool;
    |it| Layered(it).0 => fn(Least) -> Least;
    Reply::Done => Reply;
    Reply::Committed => fn(Option<Receipt>) -> Reply;
    Reply::Entries => fn(Vec<Entry>) -> Reply;
    Reply::Meta => fn(Meta) -> Reply;
    Reply::Sessions => fn(Vec<Meta>) -> Reply;
    Reply::Path => fn(PathBuf) -> Reply;
    Reply::Value => fn(Option<Value>) -> Reply;
    Reply::Values => fn(Vec<Value>) -> Reply;
    Reply::Elements => fn(Vec<Element>) -> Reply;
    Reply::Usage => fn(Vec<UsageRow>) -> Reply;
    Reply::Totals => fn(Totals) -> Reply;
    Reply::Projection => fn(Option<Projection>) -> Reply;
    Reply::Alarm => fn(Option<u64>) -> Reply;
    Reply::Entry => fn(Option<Entry>) -> Reply;
    Backend::destroy => fn(&Least, &Place) -> Result<()>;
    SessionRepo::disconnect, SessionRepo::flush => fn(&mut Least) -> Result<()>;
    SessionRepo::create, SessionRepo::open => fn(&mut Least, &str) -> Result<Meta>;
    SessionRepo::list => fn(&mut Least) -> Result<Vec<Meta>>;
    SessionRepo::delete => fn(&mut Least, &str) -> Result<()>;
    SessionRepo::fork => fn(&mut Least, &str, &str) -> Result<Meta>;
    SessionRepo::fork_at => fn(&mut Least, &str, &str, &ForkPoint) -> Result<Meta>;
    SessionRepo::export => fn(&mut Least, &str) -> Result<Vec<Entry>>;
    SessionRepo::import => fn(&mut Least, &str, &[Entry]) -> Result<()>;
    SessionRepo::locate => fn(&mut Least, &str) -> Result<PathBuf>;
    SessionRepo::commit_if => fn(&mut Least, &str, u64, &[Write]) -> Result<Receipt>;
    SessionRepo::value => fn(&mut Least, &str, &str, &str) -> Result<Option<Value>>;
    SessionRepo::values => fn(&mut Least, &str, &str, &str) -> Result<Vec<Value>>;
    SessionRepo::elements => fn(&mut Least, &str, &str, &str, &Window) -> Result<Vec<Element>>;
    SessionRepo::usage => fn(&mut Least, &str, &Window) -> Result<Vec<UsageRow>>;
    SessionRepo::totals => fn(&mut Least, &str) -> Result<Totals>;
    SessionRepo::projection => fn(&mut Least, &str, &str) -> Result<Option<Projection>>;
    SessionRepo::alarm => fn(&mut Least, &str) -> Result<Option<u64>>;
    SessionRepo::entry => fn(&mut Least, &str, &str) -> Result<Option<Entry>>;
    SessionRepo::scan => fn(&mut Least, &str, &Scan) -> Result<Vec<Entry>>;
    SessionRepo::branch => fn(&mut Least, &str, &Branch) -> Result<Vec<Entry>>;
    SessionRepo::pipeline, Layer::pipeline => fn(&mut Least, &[Call]) -> Vec<Result<Reply>>;
}

/// Building each variant shows that it has gained no field.
fn variants() -> ([Write; 5], [Call; 22]) {
    let text = any::<String>;
    let writes = [
        Write::SetValue { namespace: text(), key: text(), data: any::<Data>() },
        Write::DeleteValue { namespace: text(), key: text() },
        Write::AppendElement { namespace: text(), key: text(), payload: any::<Payload>() },
        Write::DeleteList { namespace: text(), key: text() },
        Write::Alarm { at: Some(1_u64) },
    ];
    let calls = [
        Call::Commit { session: text(), writes: any::<Vec<Write>>(), expected_seq: Some(1_u64) },
        Call::Entries { session: text() },
        Call::Disconnect {},
        Call::Create { session: text() },
        Call::Open { session: text() },
        Call::List {},
        Call::Delete { session: text() },
        Call::Fork { source: text(), session: text(), point: any::<Option<ForkPoint>>() },
        Call::Export { session: text() },
        Call::Import { session: text(), entries: any::<Vec<Entry>>() },
        Call::Locate { session: text() },
        Call::Value { session: text(), namespace: text(), key: text() },
        Call::Values { session: text(), namespace: text(), prefix: text() },
        Call::Elements { session: text(), namespace: text(), key: text(), window: any::<Window>() },
        Call::Usage { session: text(), window: any::<Window>() },
        Call::Totals { session: text() },
        Call::Projection { session: text(), name: text() },
        Call::Alarm { session: text() },
        Call::Entry { session: text(), id: text() },
        Call::Scan { session: text(), scan: any::<Scan>() },
        Call::Branch { session: text(), branch: any::<Branch>() },
        Call::Flush {},
    ];
    (writes, calls)
}

/// It has only the methods that were required.
#[derive(Debug)]
struct Least;

impl Backend for Least {
    fn name(&self) -> String {
        any()
    }

    fn claims(&self) -> Claims {
        any()
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        any()
    }
}

impl SessionRepo for Least {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        any()
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        any()
    }
}

impl Layer for Least {
    fn call(&mut self, call: Call) -> Result<Reply> {
        any()
    }
}

impl Clock for Least {
    fn now(&self) -> u64 {
        any()
    }
}
