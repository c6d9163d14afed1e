//! Reaching the server, and setting up a connection.

use std::error::Error as _;
use std::io;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use postgres::config::{Host, SslMode};
use postgres::error::SqlState;
use postgres::{Client, Config, NoTls};
use sessionproof_core::{Error, ErrorKind, Place, Result};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::error::{connect_failed, failed};
use crate::tls;
use crate::url::{self, Target};

const DEFAULT_PORT: u16 = 5432;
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

    pub fn address(&self) -> Option<String> {
        let host = match (self.config.get_hostaddrs(), self.config.get_hosts()) {
            ([address], _) => address.to_string(),
            ([], [Host::Tcp(name)]) => name.clone(),
            _ => return None,
        };
        Some(format!("{host}:{}", self.config.get_ports().first().unwrap_or(&DEFAULT_PORT)))
    }

    /// The server that the place names, or else this one.
    pub fn for_place(&self, place: &Place) -> Result<Self> {
        Ok(match (&place.url, &place.host, place.port) {
            (Some(url), ..) => Self { lock_timeout: self.lock_timeout, ..Self::new(url)? },
            (None, Some(host), Some(port)) => {
                Self { config: redirected(&self.config, host, port), ..self.clone() }
            }
            _ => self.clone(),
        })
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

/// The same settings for another address. The library cannot remove a host or a port.
fn redirected(old: &Config, host: &str, port: u16) -> Config {
    let mut new = Config::new();
    match (old.get_hosts(), host.parse()) {
        // The certificate must still be for the URL's host.
        ([Host::Tcp(name)], Ok(address)) => new.host(name).hostaddr(address),
        _ => new.host(host),
    };
    new.port(port)
        .ssl_mode(old.get_ssl_mode())
        .ssl_negotiation(old.get_ssl_negotiation())
        .channel_binding(old.get_channel_binding())
        .target_session_attrs(old.get_target_session_attrs())
        .keepalives(old.get_keepalives())
        .keepalives_idle(old.get_keepalives_idle());
    old.get_user().map(|it| new.user(it));
    old.get_password().map(|it| new.password(it));
    old.get_dbname().map(|it| new.dbname(it));
    old.get_options().map(|it| new.options(it));
    old.get_application_name().map(|it| new.application_name(it));
    old.get_connect_timeout().map(|it| new.connect_timeout(*it));
    old.get_tcp_user_timeout().map(|it| new.tcp_user_timeout(*it));
    old.get_keepalives_interval().map(|it| new.keepalives_interval(it));
    old.get_keepalives_retries().map(|it| new.keepalives_retries(it));
    new
}

/// TLS failed, or the server may admit this user only without it.
fn may_work_unencrypted(cause: &postgres::Error) -> bool {
    let inner = cause.source().and_then(|source| source.downcast_ref::<io::Error>()?.get_ref());
    inner.is_some_and(|inner| inner.is::<rustls::Error>())
        || cause.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
}
