//! What the harness knows of PostgreSQL, Redis and MongoDB.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::clients::{RowCounts, mongodb, postgres, redis};

/// In each text, `{dir}` is the data folder, `{port}` the port, `{secrets}` the file that holds
/// `secrets`, and `{password}` the password. No argument has the last: other users can see those.
pub(super) struct Preset {
    pub name: &'static str,
    /// The server's program, under each name that it goes by.
    pub programs: &'static [&'static str],
    pub arguments: &'static str,
    pub initialiser: Option<Initialiser>,
    pub secrets: &'static str,
    pub url: &'static str,
    pub install: &'static str,
    /// If it refuses to run as root, the accounts to try.
    pub accounts: &'static [&'static str],
    /// A file that names a dead process, whose id may since have gone to another.
    pub stale_file: Option<&'static str>,
    /// Ends it at once, but lets it give back what `SIGKILL` would leak, such as shared memory.
    pub stop_signal: Option<i32>,
    pub checksums_its_log: bool,
    /// Takes the data folder, the address and the password. It is asked once the port is open.
    pub is_ready: fn(&Path, SocketAddr, &str) -> bool,
    /// Takes the server's program, the address and the password.
    pub count_rows: fn(&Path, SocketAddr, &str) -> io::Result<RowCounts>,
}

/// A program beside the server that fills a new data folder.
pub(super) struct Initialiser {
    pub program: &'static str,
    pub arguments: &'static str,
    /// More arguments, of which the first that work on this machine are used.
    pub choices: &'static [&'static str],
    /// Those to use if none do, and what to tell the user then.
    pub last_resort: (&'static str, &'static str),
}

const SIGQUIT: i32 = 3;

pub(super) const PRESETS: &[Preset] = &[
    Preset {
        name: "postgres",
        programs: &["postgres"],
        arguments: "-D {dir} -p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= \
                    -c fsync=on -c synchronous_commit=on -c full_page_writes=on \
                    -c shared_buffers=16MB -c max_connections=150",
        // The password is random, so a slow hash would protect nothing, and slow every login.
        initialiser: Some(Initialiser {
            program: "initdb",
            arguments: "--pgdata {dir} --username sessionproof --pwfile {secrets} --auth md5 \
                        --encoding UTF8 --wal-segsize 1 --no-sync",
            // Text sorts as in most real databases, and not by its bytes. ICU needs no installed locale.
            choices: &[
                "--locale C --locale-provider icu --icu-locale en-US",
                "--locale en_US.UTF-8",
            ],
            last_resort: (
                "--locale C",
                "PostgreSQL has neither ICU nor en_US.UTF-8, so it sorted text by its bytes",
            ),
        }),
        secrets: "{password}\n",
        url: "postgresql://sessionproof:{password}@127.0.0.1:{port}/postgres",
        install: "PostgreSQL (`apt-get install postgresql`, or `postgresql` from conda-forge)",
        accounts: &["postgres", "nobody"],
        stale_file: Some("postmaster.pid"),
        stop_signal: Some(SIGQUIT),
        checksums_its_log: true,
        is_ready: |folder, _, _| {
            let status = fs::read_to_string(folder.join("postmaster.pid")).unwrap_or_default();
            status.lines().any(|line| line.trim() == "ready")
        },
        count_rows: |server, address, password| {
            postgres::count_rows(&server.with_file_name(file_of("psql")), address, password)
        },
    },
    Preset {
        name: "redis",
        programs: &["redis-server", "valkey-server"],
        arguments: "{secrets} --dir {dir} --port {port} --bind 127.0.0.1 \
                    --appendonly yes --appendfsync always",
        initialiser: None,
        secrets: "requirepass {password}\nsave \"\"\n",
        url: "redis://default:{password}@127.0.0.1:{port}/0",
        install: "Redis (`apt-get install redis-server`, or `redis-server` from conda-forge)",
        accounts: &[],
        stale_file: None,
        stop_signal: None,
        checksums_its_log: false,
        is_ready: |_, address, password| redis::has_loaded(address, password).unwrap_or(false),
        count_rows: |_, address, password| redis::count_rows(address, password),
    },
    Preset {
        name: "mongodb",
        programs: &["mongod"],
        arguments: "--dbpath {dir} --port {port} --bind_ip 127.0.0.1 --nounixsocket \
                    --replSet sessionproof --oplogSize 64 \
                    --keyFile {secrets} --setParameter enableLocalhostAuthBypass=false \
                    --setParameter diagnosticDataCollectionEnabled=false \
                    --wiredTigerCacheSizeGB 0.25 \
                    --wiredTigerEngineConfigString log=(file_max=2MB,prealloc=false)",
        initialiser: None,
        secrets: "{password}\n",
        // The key file's own account is the only one that can be had without a client program.
        url: "mongodb://__system:{password}@127.0.0.1:{port}/\
              ?authSource=local&directConnection=true&journal=true",
        install: "MongoDB (`mongodb` from conda-forge, or `mongodb-org-server` from its makers)",
        accounts: &[],
        stale_file: None,
        stop_signal: None,
        checksums_its_log: true,
        is_ready: |_, address, password| mongodb::takes_writes(address, password).unwrap_or(false),
        count_rows: |_, address, password| mongodb::count_rows(address, password),
    },
];

impl Preset {
    /// The server's program: on the `PATH`, or where packages keep it off the `PATH`.
    pub fn find(&self) -> Option<PathBuf> {
        let path = env::var_os("PATH").unwrap_or_default();
        let folders: Vec<_> = env::split_paths(&path).chain(versioned_folders(self.name)).collect();
        let is_whole = |program: &PathBuf| {
            let beside = |initialiser: &Initialiser| {
                let name = initialiser.program;
                program.canonicalize().is_ok_and(|it| it.with_file_name(file_of(name)).is_file())
            };
            program.is_file() && self.initialiser.as_ref().is_none_or(beside)
        };
        let mut candidates = self
            .programs
            .iter()
            .flat_map(|name| folders.iter().map(move |it| it.join(file_of(name))));
        std::path::absolute(candidates.find(is_whole)?).ok()
    }
}

/// The name of a program's file, which on Windows ends in `.exe`.
pub(super) fn file_of(program: &str) -> String {
    format!("{program}{}", env::consts::EXE_SUFFIX)
}

/// Debian's `/usr/lib/postgresql/15/bin` and Red Hat's `/usr/pgsql-15/bin`, the newest first.
fn versioned_folders(preset: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let layouts = [("/usr/lib/postgresql", ""), ("/usr", "pgsql-")];
    for (parent, prefix) in layouts.into_iter().filter(|_| preset == "postgres") {
        for item in fs::read_dir(parent).into_iter().flatten().flatten() {
            let name = item.file_name();
            let version = name.to_str().and_then(|it| it.strip_prefix(prefix)?.parse::<u32>().ok());
            found.extend(version.map(|version| (version, item.path().join("bin"))));
        }
    }
    found.sort();
    found.into_iter().rev().map(|(_, folder)| folder).collect()
}
