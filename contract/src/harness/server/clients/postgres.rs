//! PostgreSQL, through its own `psql`.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use super::RowCounts;

const DATABASES: &str = "SELECT datname FROM pg_database WHERE NOT datistemplate";
const COUNTS: &str = "\
    SELECT tablename, (xpath('/row/count/text()', query_to_xml(format( \
        'SELECT count(*) FROM ONLY %I.%I', schemaname, tablename), false, true, '')))[1] \
    FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')";

pub fn count_rows(psql: &Path, address: SocketAddr, password: &str) -> io::Result<RowCounts> {
    let ask = |database: &str, query: &str| {
        let mut command = Command::new(psql);
        for (name, _) in
            std::env::vars_os().filter(|(it, _)| it.as_encoded_bytes().starts_with(b"PG"))
        {
            command.env_remove(name);
        }
        let (host, port) = (address.ip().to_string(), address.port().to_string());
        command.envs([
            ("PGDATABASE", database),
            ("PGPASSWORD", password),
            ("PGOPTIONS", "-c statement_timeout=10s"),
        ]);
        let output = command
            .args(["-XAtw", "-h", &host, "-p", &port, "-U", "sessionproof", "-c", query])
            .output();
        let output =
            output.map_err(|cause| io::Error::other(format!("{}: {cause}", psql.display())))?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr))),
        }
    };
    let mut counts = RowCounts::new();
    for database in ask("postgres", DATABASES)?.lines() {
        for (table, rows) in ask(database, COUNTS)?.lines().filter_map(|it| it.rsplit_once('|')) {
            *counts.entry(format!("the table {table}")).or_default() +=
                rows.parse::<u64>().map_err(io::Error::other)?;
        }
    }
    Ok(counts)
}
