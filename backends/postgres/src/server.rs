//! Reaching the server, and setting up a connection.

use std::error::Error as _;
use std::io;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use postgres::config::SslMode;
use postgres::error::SqlState;
use postgres::{Client, Config, NoTls};
use sessionproof_core::{Error, ErrorKind, Result};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::error::{connect_failed, failed};
use crate::tls;
use crate::url::{self, Target};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Every statement is a walk along one index. Left to choose, the planner would go by the size
/// that a table had when the statement was prepared, and scan all of it ever after.
const SETTINGS: &str = "
    SET search_path = pg_catalog;
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET enable_hashjoin = off;
    SET enable_mergejoin = off;
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off';";

#[derive(Clone)]
pub(crate) struct Server {
    config: Config,
    tls: MakeRustlsConnect,
    pub lock_timeout: Duration,
}

impl Server {
    pub fn new(url: &str) -> Result<Self> {
        let Target { mut config, trust } = url::parse(url)?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        if config.get_application_name().is_none() {
            config.application_name("sessionproof");
        }
        let tls = tls::connector(&trust)?;
        Ok(Self { config, tls, lock_timeout: Duration::from_secs(5) })
    }

    pub fn connect(&self) -> Result<Client> {
        // The library's timeout ends with the TCP handshake, so a peer that then stays silent
        // would hold the caller for ever. It holds only this thread, until it hangs up.
        let (sender, receiver) = mpsc::channel();
        let server = self.clone();
        thread::Builder::new().spawn(move || drop(sender.send(server.log_in())))?;
        let each = self.config.get_connect_timeout().unwrap_or(&CONNECT_TIMEOUT);
        let hosts = self.config.get_hosts().len().max(self.config.get_hostaddrs().len());
        let limit = each.saturating_mul(hosts as u32);
        receiver.recv_timeout(limit).unwrap_or_else(|_| {
            Err(Error::io(format!("cannot connect to PostgreSQL: no answer within {limit:?}")))
        })
    }

    fn log_in(&self) -> Result<Client> {
        let attempt = match self.config.connect(self.tls.clone()) {
            Err(cause)
                if self.config.get_ssl_mode() == SslMode::Prefer
                    && may_work_unencrypted(&cause) =>
            {
                self.config.connect(NoTls)
            }
            attempt => attempt,
        };
        let mut client = attempt.map_err(connect_failed)?;
        // To PostgreSQL, 0 means no limit.
        let millis = self.lock_timeout.as_millis().clamp(1, i32::MAX as u128);
        match client.batch_execute(&format!("{SETTINGS} SET lock_timeout = {millis}")) {
            // `plan_cache_mode` is the newest of the settings.
            Err(cause) if cause.code() == Some(&SqlState::UNDEFINED_OBJECT) => {
                Err(Error::new(ErrorKind::Unsupported, "the server is older than PostgreSQL 12"))
            }
            set => set.map(|()| client).map_err(failed),
        }
    }
}

/// TLS failed, or the server may admit this user only without it.
fn may_work_unencrypted(cause: &postgres::Error) -> bool {
    let inner = cause.source().and_then(|source| source.downcast_ref::<io::Error>()?.get_ref());
    inner.is_some_and(|inner| inner.is::<rustls::Error>())
        || cause.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
}
