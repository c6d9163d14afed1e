//! The built-in backends, by name.

use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use sessionproof::{Backend, Place};
use sessionproof_jsonl::Jsonl;
use sessionproof_memory::Memory;
use sessionproof_postgres::Postgres;
use sessionproof_sqlite::Sqlite;
use sessionproof_write_behind::WriteBehind;

use crate::servers::Servers;

pub const DEFAULTS: &[&str] = &["memory", "jsonl", "sqlite"];

const URL_VARIABLE: &str = "SESSIONPROOF_POSTGRES_URL";

#[derive(clap::Args, Clone, Default)]
pub struct Server {
    /// The server for the postgres backend: postgresql://USER:PASSWORD@HOST/DATABASE
    #[arg(long, value_name = "URL", env = URL_VARIABLE, hide_env_values = true)]
    postgres_url: Option<String>,
    /// The run's options name the server, so the URL's own address is not to be tried.
    #[arg(skip)]
    is_named_by_places: bool,
    /// The run starts a preset that is not PostgreSQL.
    #[arg(skip)]
    is_of_another_kind: bool,
}

impl Server {
    /// The same, in a run with these options.
    pub fn given(&self, servers: &Servers) -> Self {
        // A preset's URL replaces this one. It suits a command whose server asks for no password.
        let stand_in = servers.to_start.as_ref().map(|_| "postgres://postgres@127.0.0.1/postgres");
        Self {
            postgres_url: self.url().or(stand_in).map(str::to_owned),
            is_named_by_places: servers.to_repeat().is_some(),
            is_of_another_kind: servers.preset().is_some_and(|name| name != "postgres"),
        }
    }

    /// The `HOST:PORT` in the URL, if it has exactly one.
    pub fn address(&self) -> Option<String> {
        postgres(self).ok()?.address()
    }

    fn url(&self) -> Option<&str> {
        self.postgres_url.as_deref().filter(|url| !url.is_empty())
    }
}

type Factory = fn(&Server) -> Result<Arc<dyn Backend>>;

/// The one place where a backend is given its name on the command line.
const BUILT_IN: &[(&str, Factory)] = &[
    ("memory", |_| Ok(Arc::new(Memory::new()))),
    ("jsonl", |_| Ok(Arc::new(Jsonl::new()))),
    ("sqlite", |_| Ok(Arc::new(Sqlite::new()))),
    ("postgres", |server| Ok(Arc::new(postgres(server)?))),
    ("write-behind", |_| Ok(Arc::new(WriteBehind::new(Jsonl::new())))),
];

/// The names, as a sentence lists them.
fn choices() -> String {
    let names: Vec<_> = BUILT_IN.iter().map(|(name, _)| *name).collect();
    let (others, last) = names.split_at(names.len() - 1);
    format!("{} or {}", others.join(", "), last[0])
}

pub fn named(name: &str, server: &Server) -> Result<Arc<dyn Backend>> {
    Ok(match BUILT_IN.iter().find(|(known, _)| *known == name) {
        Some((_, factory)) => factory(server)?,
        _ if name.starts_with("broken/") || name.starts_with("sound/") => specimen(name)?,
        // Not echoed: a URL given by mistake may hold a password.
        _ if name.contains(['@', '=', ':']) => {
            bail!("that is not a backend; a URL goes after --postgres-url")
        }
        _ => bail!(
            "{name:?} is not a backend; use {}, or put an adapter's command after `--`",
            choices()
        ),
    })
}

fn specimen(name: &str) -> Result<Arc<dyn Backend>> {
    let store = sessionproof_broken::specimen(name).and_then(|specimen| specimen.store());
    store.with_context(|| format!("there is no store {name:?}; see `sessionproof selftest --list`"))
}

/// As [`named`], but a server that cannot be used is an error now, and not a failure of every rule.
pub fn ready(name: &str, server: &Server) -> Result<Arc<dyn Backend>> {
    let backend = named(name, server)?;
    if name == "postgres" && !server.is_named_by_places {
        let place = Place::new(std::env::temp_dir(), format!("sp_{:032x}", fastrand::u128(..)));
        let tried = backend.connect(&place).map(drop).and_then(|()| backend.destroy(&place));
        tried.map_err(|cause| anyhow!("cannot use the server: {}", cause.message()))?;
    }
    Ok(backend)
}

fn postgres(server: &Server) -> Result<Postgres> {
    anyhow::ensure!(!server.is_of_another_kind, "the postgres backend needs --server postgres");
    let url = server.url().with_context(|| {
        format!(
            "the postgres backend needs a server: pass --server postgres, or --postgres-url \
             URL, or set {URL_VARIABLE}"
        )
    })?;
    Postgres::new(url).map_err(|cause| anyhow!("{}", cause.message()))
}

/// The command that serves a built-in backend.
pub fn serving(name: &str, server: &Server) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe().context("cannot find this program")?);
    // In the environment, since other users can see a process's arguments.
    command.args(["serve", name]).envs(server.postgres_url.iter().map(|url| (URL_VARIABLE, url)));
    Ok(command)
}
