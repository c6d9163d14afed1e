//! A store for AI agents' sessions on a PostgreSQL server, which many machines can share.
//!
//! Each namespace is a schema, `sessionproof_<namespace>`, made by the first connection. Nothing
//! outside those schemas is touched, and no error or `Debug` output holds the password.
//!
//! ```no_run
//! use sessionproof_core::{Backend, Entry, Place};
//! use sessionproof_postgres::Postgres;
//!
//! let server = Postgres::new("postgres://agent:secret@localhost/agents")?;
//! // The folder is not used.
//! let mut store = server.connect(&Place::new(".", "support_bot"))?;
//!
//! store.create("chat")?;
//! store.commit("chat", &[Entry::new("e1", None, "message", r#"{"text":"hi"}"#).into()])?;
//! # Ok::<(), sessionproof_core::Error>(())
//! ```
//!
//! After an error of kind `io`, the write may or may not have happened; the next call connects
//! again if it must. Every other error changed nothing, and a call refused as `busy` can be
//! repeated. Calls block, so under Tokio they belong in `spawn_blocking`.

mod driver;
mod error;
mod schema;
mod server;
mod tls;
mod url;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use sessionproof_core::{
    Backend, Capability, Claims, Clock, Durability, Place, Result, SessionRepo, SystemClock,
};
use sessionproof_sql::Repo;

use driver::Connection;
use schema::Schema;
use server::Server;

/// The PostgreSQL backend. It claims `power`, which holds unless the server has `fsync` off.
#[derive(Clone)]
pub struct Postgres {
    server: Server,
    clock: Arc<dyn Clock>,
}

impl Postgres {
    /// A store on the server at `postgres://USER:PASSWORD@HOST:PORT/DATABASE`. It does not
    /// connect yet.
    ///
    /// `sslmode` and `sslrootcert` mean what they do to `psql`. Only `sslmode=verify-full` checks
    /// both the server's certificate and its host name; `require` alone encrypts, and checks neither.
    ///
    /// # Errors
    /// `invalid`, if the URL is malformed or its `sslrootcert` cannot be read.
    pub fn new(url: &str) -> Result<Self> {
        Ok(Self { server: Server::new(url)?, clock: Arc::new(SystemClock) })
    }

    /// The server's `HOST:PORT`, if the URL names exactly one that is reached over TCP.
    ///
    /// A [`Place`] with a `url`, or with a `host` and a `port`, overrides where the store connects.
    /// So with this as the upstream of a suite, the store goes through the suite's relay.
    pub fn address(&self) -> Option<String> {
        self.server.address()
    }

    /// Sets the source of commit timestamps.
    #[must_use]
    pub fn clock(mut self, clock: Arc<dyn Clock>) -> Self {
        self.clock = clock;
        self
    }

    /// Sets how long a call waits for a lock before it is refused as `busy`: 5 seconds by
    /// default, and at most 24 days.
    #[must_use]
    pub fn lock_timeout(mut self, timeout: Duration) -> Self {
        self.server.lock_timeout = timeout;
        self
    }
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A slip in the URL can put the password in any of its parts, so none is shown.
        f.debug_struct("Postgres")
            .field("lock_timeout", &self.server.lock_timeout)
            .finish_non_exhaustive()
    }
}

impl Backend for Postgres {
    fn name(&self) -> String {
        "postgres".to_owned()
    }

    fn claims(&self) -> Claims {
        sessionproof_sql::claims(Durability::Power).with([Capability::Server])
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let connection =
            Connection::open(self.server.for_place(place)?, Schema::of(&place.namespace)?)?;
        Ok(Box::new(Repo::new(connection, place, Arc::clone(&self.clock))))
    }

    fn destroy(&self, place: &Place) -> Result<()> {
        Schema::of(&place.namespace)?.destroy(&mut self.server.for_place(place)?.connect()?)
    }
}
