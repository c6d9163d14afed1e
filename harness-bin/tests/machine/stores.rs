//! A store with a file for each commit, and its variants. The working folder stands in for a
//! server, and is where they meet the test.

use std::fs;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use sessionproof::host::{Host, HostClaims, Runtime, Setup};
use sessionproof::{
    Backend, Capability, Claims, Durability, Entry, Error, Place, Receipt, Result, SessionRepo,
    Suite, Write,
};
use sessionproof_host::Reference;

pub const SERVE: &str = "--serve";
pub const AS_HOST: &str = "--as-host";
pub const CHECK: &str = "--check";

/// The command of a variant's adapter, quoted for a shell.
pub fn adapter(kind: &str) -> String {
    let program = std::env::current_exe().unwrap();
    format!("{} {SERVE} {kind}", shlex::try_quote(program.to_str().unwrap()).unwrap())
}

/// Checks a variant in this process, as a Rust store's own test would.
pub fn check(kind: &str) -> ! {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let suite = Suite::new().backend_served_by(Kind(kind.to_owned()), command.args([SERVE, kind]));
    let ran = suite.rule("log.order").timeout(Duration::from_secs(2)).run();
    println!("{:?}", ran.map(|_| "the run came to its end"));
    std::process::exit(0)
}

/// Serves the reference host over a variant, as a host that names no store.
pub fn serve_host(kind: &str) {
    sessionproof::host::serve(OwnFiles(Reference::new(Kind(kind.to_owned())))).unwrap();
}

struct OwnFiles(Reference);

impl Runtime for OwnFiles {
    fn name(&self) -> String {
        self.0.name()
    }

    fn claims(&self) -> HostClaims {
        self.0.claims()
    }

    fn start(&self, setup: Setup) -> Result<Box<dyn Host>> {
        self.0.start(setup)
    }
}

pub struct Kind(pub String);

impl Kind {
    fn is_on_a_server(&self) -> bool {
        self.0.starts_with("server-")
    }
}

impl Backend for Kind {
    fn name(&self) -> String {
        self.0.clone()
    }

    fn claims(&self) -> Claims {
        Claims::new(Durability::Process)
            .with(self.is_on_a_server().then_some(Capability::Server))
            .with((self.0 == "atomic").then_some(Capability::AtomicCommit))
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let is_outside = self.is_on_a_server() || self.0 == "outside";
        let dir = if is_outside { place.namespace.clone().into() } else { place.dir.clone() };
        match &*self.0 {
            "outside" => fs::write(place.dir.join("lock"), "")?,
            "server-absent" => return Err(Error::io("Connection refused")),
            // The test holds the first connection up for as long as it keeps the pipe open.
            "waits" | "waits-and-fails" if fs::create_dir("waited").is_ok() => {
                fs::write("place", place.dir.as_os_str().as_encoded_bytes())?;
                fs::read("gate")?;
            }
            "fills-memory" if dir.starts_with("/dev/shm") => {
                fs::write("filled", "")?;
                let _ = fs::write("/dev/shm/ballast", vec![0; 64 << 20]);
            }
            _ => {}
        }
        fs::create_dir_all(&dir)?;
        let buffers = self.0 == "server-buffers"
            || (self.0 == "server-buffers-once" && fs::create_dir("buffered").is_ok());
        let late = Some(dir.join("late")).filter(|late| fs::rename(dir.join("sent"), late).is_ok());
        Ok(Box::new(Connection { kind: self.0.clone(), dir, buffer: buffers.then(Vec::new), late }))
    }

    fn destroy(&self, place: &Place) -> Result<()> {
        if self.0 == "server-keeps-namespaces" {
            return Err(Error::io("permission denied"));
        }
        match fs::remove_dir_all(&place.namespace) {
            Err(cause) if cause.kind() != NotFound => Err(cause.into()),
            _ => Ok(()),
        }
    }
}

type Commit = (String, Vec<Entry>);

struct Connection {
    kind: String,
    dir: PathBuf,
    /// Commits that were acknowledged, and are saved only when the connection is dropped.
    buffer: Option<Vec<Commit>>,
    /// A commit of a dead process, which has yet to land.
    late: Option<PathBuf>,
}

impl Connection {
    fn saved(&self) -> impl Iterator<Item = PathBuf> {
        (0..).map(|number| self.dir.join(number.to_string())).take_while(|file| file.exists())
    }

    fn land(&self, commit: &Path) -> Result<()> {
        Ok(fs::rename(commit, self.dir.join(self.saved().count().to_string()))?)
    }

    fn save(&mut self, commit: &Commit) -> Result<()> {
        let mut draft = self.dir.join("draft");
        fs::write(&draft, serde_json::to_vec(commit)?)?;
        if self.kind == "server-slow" {
            fs::rename(&draft, self.dir.join("sent"))?;
            draft.set_file_name("sent");
            // The server's latency, during which most kills come.
            std::thread::sleep(Duration::from_millis(3));
        }
        self.land(&draft)?;
        if let Some(late) = self.late.take() {
            self.land(&late)?;
            fs::write("landed-late", "")?;
        }
        Ok(())
    }
}

impl SessionRepo for Connection {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        if self.kind == "server-dies" && fs::create_dir("served-once").is_err() {
            return Err(Error::io("the peer hung up"));
        } else if self.kind == "server-freezes" && fs::create_dir("served-once").is_err() {
            loop {
                std::thread::park();
            }
        } else if self.kind == "server-blinks" && fs::create_dir("blinked").is_ok() {
            return Err(Error::io("Connection reset by peer"));
        } else if self.kind == "waits-and-fails" {
            return Err(Error::io("the lease has expired"));
        }
        let entry = |it: &Write| if let Write::Entry(it) = it { Some(it.clone()) } else { None };
        let commit = (session.to_owned(), writes.iter().filter_map(entry).collect());
        match &mut self.buffer {
            Some(buffer) => buffer.push(commit),
            None => self.save(&commit)?,
        }
        Ok(None)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        let read = |file| Ok(serde_json::from_slice(&fs::read(file)?)?);
        let saved: Vec<Commit> = self.saved().map(read).collect::<Result<_>>()?;
        let commits = saved.into_iter().chain(self.buffer.clone().unwrap_or_default());
        Ok(commits.filter(|(id, _)| id == session).flat_map(|(_, entries)| entries).collect())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        for commit in self.buffer.take().unwrap_or_default() {
            let _ = self.save(&commit);
        }
    }
}
