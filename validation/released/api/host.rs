//! What a host implements, and the test kit.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use sessionproof::host::{
    Composition, Feature, Host, HostClaims, LatestContext, Message, Model, Reply, Request, Runtime,
    Setup, ToolCall, ToolStatus, Tools,
};
use sessionproof::layer::Call;
use sessionproof::testkit::{ManualClock, Probe, Rig, ScriptedModel, ScriptedTools, Trap};
use sessionproof::{Backend, Clock, Data, Durability, Place, Result};

use crate::{Shared, Stored, Value, any};

named! {
    Feature {
        NestedTools = "nested-tools", Sessionless = "sessionless", Detached = "detached",
        RemovablePolicy = "removable-policy", Context = "context", State = "state",
        BinaryState = "binary-state", Background = "background", Admission = "admission",
        Server = "server",
    }
}

implement!(Message, ToolStatus, ToolCall, Request, Reply, LatestContext, Composition => Stored + Eq);
implement!(ToolStatus, Composition => Copy);
implement!(Reply, Composition => Default);
implement!(HostClaims => Value + Eq);
implement!(Setup => Shared + Clone);
implement!(dyn Runtime, dyn Host, dyn Model, dyn Tools => Send + Sync);
implement!(Arc<dyn Runtime>, Arc<Least> => Runtime);
implement!(ManualClock => Shared + Debug + Default + Clock);
implement!(Probe<Call> => Shared + Default + Clone);
implement!(Rig, Trap<Call> => Shared);
implement!(ScriptedModel => Model);
implement!(ScriptedTools => Tools);

fields!(HostClaims { durability: Durability });
fields!(ToolCall { id: String, name: String, input: String });
fields!(Request { session: Option<String>, messages: Vec<Message> });
fields!(Reply { text: String, calls: Vec<ToolCall>, model: String });
fields!(Reply { input_tokens: u64, context_window: u64 });
fields!(LatestContext { model: String, input_tokens: u64, context_window: u64 });
fields!(LatestContext { composition: Composition });
fields!(Composition { user: u64, assistant: u64, tool: u64 });
fields!(Setup { place: Place, model: Arc<dyn Model>, tools: Arc<dyn Tools> });
fields!(Setup { clock: Arc<dyn Clock>, cap: Option<usize> });

items! {
    sessionproof::host::serve => fn(Least) -> io::Result<()>;
    HostClaims::new => fn(Durability) -> HostClaims;
    HostClaims::with => fn(HostClaims, [Feature; 1]) -> HostClaims;
    HostClaims::has => fn(&HostClaims, Feature) -> bool;
    |it| it.features().next() => fn(&HostClaims) -> Option<Feature>;
    Message::user => fn(&'static str) -> Message;
    Message::assistant => fn(&'static str, Vec<ToolCall>) -> Message;
    Message::tool => fn(&'static str, ToolStatus, &'static str) -> Message;
    Message::text => fn(&Message) -> &str;
    Message::calls => fn(&Message) -> &[ToolCall];
    Message::result_of => fn(&Message, &str) -> Option<ToolStatus>;
    ToolStatus::Ok, ToolStatus::Error, ToolStatus::Aborted, ToolStatus::Unknown => ToolStatus;
    ToolCall::new => fn(&'static str, &'static str, &'static str) -> ToolCall;
    Request::new => fn(Option<&str>, Vec<Message>) -> Request;
    Reply::new => fn(&'static str) -> Reply;
    Reply::calling => fn(Reply, ToolCall) -> Reply;
    Reply::usage => fn(Reply, &'static str, u64, u64) -> Reply;
    LatestContext::of => fn(&Request, &Reply) -> LatestContext;
    Setup::new => fn(Place, Arc<dyn Model>, Arc<dyn Tools>, Arc<dyn Clock>) -> Setup;
    Setup::with_store => fn(Setup, Arc<dyn Backend>) -> Setup;
    Setup::store => fn(&Setup) -> Result<Arc<dyn Backend>>;
    Runtime::store => fn(&Least) -> Option<Arc<dyn Backend>>;
    Runtime::destroy => fn(&Least, &Place) -> Result<()>;
    Host::stop, Host::remove_checkpoints => fn(&Least) -> Result<()>;
    Host::call_nested => fn(&Least, &str, &str, &ToolCall) -> Result<String>;
    Host::ask => fn(&Least, Option<&str>, &str) -> Result<String>;
    Host::context => fn(&Least, &str) -> Result<Option<LatestContext>>;
    Host::set_state => fn(&Least, &str, &str, &Data) -> Result<()>;
    Host::state => fn(&Least, &str) -> Result<BTreeMap<String, Data>>;
    Host::schedule => fn(&Least, &str, &ToolCall) -> Result<()>;
    Host::alarm => fn(&Least, &str) -> Result<Option<u64>>;
    Host::fire_alarm => fn(&Least, &str) -> Result<()>;

    ManualClock::at => fn(u64) -> ManualClock;
    ManualClock::advance => fn(&ManualClock, Duration);
    ManualClock::advance_to => fn(&ManualClock, u64);
    Probe::count => fn(&Probe<Call>) -> usize;
    Probe::calls => fn(&Probe<Call>) -> Vec<Call>;
    Probe::hold, Probe::fail => fn(&Probe<Call>, Box<dyn FnMut(&Call) -> bool + Send>) -> Trap<Call>;
    Probe::pass => fn(&Probe<Call>, &Call) -> Result<()>;
    Trap::wait => fn(&Trap<Call>, Duration) -> Option<Call>;
    Trap::release => fn(Trap<Call>);
    Rig::start => fn(Least) -> Result<Rig>;
    Rig::start_with => fn(Least, Box<dyn FnOnce(&mut Setup)>) -> Result<Rig>;
    Rig::host => fn(&Rig) -> Arc<dyn Host>;
    Rig::clock => fn(&Rig) -> &ManualClock;
    Rig::model => fn(&Rig) -> &ScriptedModel;
    Rig::tools => fn(&Rig) -> &ScriptedTools;
    Rig::store => fn(&Rig) -> &Probe<Call>;
    Rig::place => fn(&Rig) -> &Place;
    Rig::restart => fn(&mut Rig) -> Result<()>;
    Rig::fire_alarm => fn(&Rig, &str) -> Result<bool>;
    Rig::drain_alarms => fn(&Rig, &str, usize) -> Result<usize>;
    ScriptedModel::new => fn(Arc<ManualClock>) -> ScriptedModel;
    ScriptedModel::reply => fn(&ScriptedModel, Reply) -> &ScriptedModel;
    ScriptedModel::reply_after => fn(&ScriptedModel, Duration, Reply) -> &ScriptedModel;
    ScriptedModel::probe => fn(&ScriptedModel) -> &Probe<Request>;
    ScriptedTools::new => fn(Arc<ManualClock>) -> ScriptedTools;
    ScriptedTools::reply => fn(&ScriptedTools, String) -> &ScriptedTools;
    ScriptedTools::reply_after => fn(&ScriptedTools, Duration, String) -> &ScriptedTools;
    ScriptedTools::probe => fn(&ScriptedTools) -> &Probe<ToolCall>;
}

fn parts(message: Message) -> (String, Vec<ToolCall>, Option<(String, ToolStatus)>) {
    match message {
        Message::User { text, .. } => (text, any(), None),
        Message::Assistant { text, calls, .. } => (text, calls, None),
        Message::Tool { call, status, text, .. } => (text, any(), Some((call, status))),
        _ => any(),
    }
}

/// It has only the methods that were required.
struct Least;

impl Runtime for Least {
    fn name(&self) -> String {
        any()
    }

    fn claims(&self) -> HostClaims {
        any()
    }

    fn start(&self, setup: Setup) -> Result<Box<dyn Host>> {
        any()
    }
}

impl Host for Least {
    fn send(&self, session: &str, text: &str) -> Result<()> {
        any()
    }

    fn resume(&self, session: &str) -> Result<()> {
        any()
    }

    fn cancel(&self, session: &str) -> Result<()> {
        any()
    }

    fn transcript(&self, session: &str) -> Result<Vec<Message>> {
        any()
    }
}

impl Model for Least {
    fn complete(&self, request: &Request) -> Result<Reply> {
        any()
    }
}

impl Tools for Least {
    fn run(&self, session: &str, call: &ToolCall) -> Result<String> {
        any()
    }
}
