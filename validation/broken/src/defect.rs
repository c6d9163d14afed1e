//! An entry of the catalogue.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use sessionproof::agent::Program;
use sessionproof::host::Runtime;
use sessionproof::{Backend, Claims, Place, Result, SessionRepo, Suite};

use crate::agents::Build;

/// One mistake, planted in something that is otherwise correct.
#[non_exhaustive]
pub struct Defect {
    /// What is wrong, in one line.
    pub description: &'static str,
    /// The ids of the rules that must each catch it.
    pub rules: &'static [&'static str],
    /// What has the defect, called `broken/NAME`.
    pub broken: Specimen,
    /// The same without the defect, called `sound/BASE`. It must pass those rules.
    pub sound: Specimen,
    /// The defect is to hang, die or refuse connections. For any other, that is no catch.
    pub gives_no_answer: bool,
}

impl Defect {
    /// `sound` is a base's name, and that base with no defect.
    pub(crate) fn new(
        name: &str,
        rules: &'static [&'static str],
        description: &'static str,
        sound: (&str, Subject),
        broken: Subject,
    ) -> Self {
        Self {
            description,
            rules,
            broken: Specimen::new(format!("broken/{name}"), broken),
            sound: Specimen::new(format!("sound/{}", sound.0), sound.1),
            gives_no_answer: false,
        }
    }
}

/// What rules can be run on. Making one has no effect until a rule uses it.
pub(crate) enum Subject {
    Store(Arc<dyn Backend>),
    /// With the time after which it is known to hang, if that is its defect.
    Host(Arc<dyn Runtime>, Option<Duration>),
    Agent(Build),
}

impl Subject {
    pub(crate) fn store(backend: impl Backend + 'static) -> Self {
        Self::Store(Arc::new(backend))
    }
}

/// A broken or a sound subject, under its name in the catalogue.
pub struct Specimen {
    name: String,
    subject: Subject,
    earlier_releases: Vec<Specimen>,
    /// What its list server keeps, if it needs one.
    pub(crate) server: Option<&'static str>,
}

impl Specimen {
    fn new(name: String, subject: Subject) -> Self {
        Self { name, subject, earlier_releases: Vec::new(), server: None }
    }

    /// Gives it an earlier release, called `sound/NAME`. Add the oldest first.
    pub(crate) fn follows(&mut self, name: &str, release: Subject) {
        self.earlier_releases.push(Self::new(format!("sound/{name}"), release));
    }

    /// The releases that it is upgraded from, oldest first.
    pub fn earlier_releases(&self) -> &[Self] {
        &self.earlier_releases
    }

    /// `broken/NAME` or `sound/BASE`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The store, if it is one.
    pub fn store(&self) -> Option<Arc<dyn Backend>> {
        match &self.subject {
            Subject::Store(backend) => Some(self.named(backend)),
            Subject::Host(..) | Subject::Agent(_) => None,
        }
    }

    /// The host, if it is one.
    pub fn host(&self) -> Option<Arc<dyn Runtime>> {
        if let Subject::Host(runtime, _) = &self.subject { Some(runtime.clone()) } else { None }
    }

    /// The agent program, if it is one. `executable` runs [`small_agent`](crate::small_agent) when
    /// given `small-agent` and its arguments.
    pub fn agent(&self, executable: &Path) -> Option<Program> {
        if let Subject::Agent(build) = &self.subject {
            Some(build.program(&self.name, executable))
        } else {
            None
        }
    }

    /// A suite with this as its only subject. `serving` offers it in another process, and its
    /// program runs [`list_server`](crate::list_server) when given `list-server DIR PORT KEEPS`.
    pub fn suite(&self, serving: &Command) -> Suite {
        match &self.subject {
            Subject::Store(backend) => {
                let program = serving.get_program().to_string_lossy();
                let program = shlex::try_quote(&program).unwrap_or_default();
                let server =
                    self.server.map(|it| format!("{program} list-server {{dir}} {{port}} {it}"));
                let suite = Suite::new().backend_served_by(self.named(backend), serving);
                server.into_iter().fold(suite, Suite::server)
            }
            Subject::Host(runtime, limit) => {
                limit.iter().copied().fold(Suite::new().host(runtime.clone()), Suite::timeout)
            }
            Subject::Agent(build) => {
                Suite::new().agent(build.program(&self.name, serving.get_program().as_ref()))
            }
        }
    }

    fn named(&self, backend: &Arc<dyn Backend>) -> Arc<dyn Backend> {
        Arc::new(Named(self.name.clone(), backend.clone()))
    }
}

struct Named(String, Arc<dyn Backend>);

impl Backend for Named {
    fn name(&self) -> String {
        self.0.clone()
    }

    fn claims(&self) -> Claims {
        self.1.claims()
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        self.1.connect(place)
    }

    fn destroy(&self, place: &Place) -> Result<()> {
        self.1.destroy(place)
    }
}
