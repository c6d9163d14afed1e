//! Reading a connection URL. No error repeats any of it, because any part may be the password.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use postgres::Config;
use sessionproof_core::{Error, ErrorKind, Result};

/// What a URL asks for.
pub(crate) struct Target {
    pub config: Config,
    pub trust: Trust,
}

/// Whose certificate the server must have, if TLS is used.
pub(crate) enum Trust {
    Anyone,
    /// One that the system trusts, for the host's name.
    System,
    /// One in this PEM file, or signed by one in it.
    File {
        path: PathBuf,
        checks_host: bool,
    },
}

/// Repeating one of these lists another server, to be tried in that order.
const LISTS: [&str; 3] = ["host", "hostaddr", "port"];

pub(crate) fn parse(url: &str) -> Result<Target> {
    let url = url.trim();
    let rest = ["postgres://", "postgresql://"]
        .iter()
        .find_map(|scheme| url.strip_prefix(scheme))
        .ok_or_else(|| malformed("it must start with postgres:// or postgresql://"))?;
    let (credentials, address) = rest.split_once('@').unwrap_or(("", rest));
    // Either slip would send part of the password to a name server, as the host.
    if address.contains('@') || (credentials.contains('?') && credentials.contains('=')) {
        return Err(malformed("in a name or password, write @ as %40 and ? as %3F"));
    }
    let query = address.split_once('?').map_or("", |(_, query)| query);

    let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
    let (mut values, mut passed_on) = (BTreeMap::new(), String::new());
    for option in query.split('&').filter(|option| !option.is_empty()) {
        let Some((name, value)) = option.split_once('=') else {
            return Err(malformed("it has an option with no value"));
        };
        let (name, value) = (decoded(name), decoded(value));
        // The client library knows neither `sslrootcert` nor the modes that verify.
        if !["sslmode", "sslrootcert"].contains(&&*name) {
            passed_on.extend([option, "&"]);
        }
        let is_list = LISTS.contains(&&*name);
        if values.insert(name, value.clone()).is_some_and(|other| other != value) && !is_list {
            return Err(malformed("it gives one option two different values"));
        }
    }
    let value = |name: &str| values.get(name).map(|it| &**it);
    let (mode, trust) = security(value("sslmode"), value("sslrootcert"))?;
    let server = url[..url.len() - query.len()].trim_end_matches('?');
    let url = format!("{server}?{passed_on}sslmode={mode}");
    let config: Config = url.parse().map_err(|cause| unparsed(&cause))?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err(malformed("it names no host"));
    }
    Ok(Target { config, trust })
}

/// The mode for the client library, and whom to trust.
fn security(mode: Option<&str>, roots: Option<&str>) -> Result<(&'static str, Trust)> {
    let library_mode = match mode {
        None if roots == Some("system") => "require",
        Some("require" | "verify-ca" | "verify-full") => "require",
        None | Some("allow" | "prefer") => "prefer",
        Some("disable") => "disable",
        Some(_) => return Err(malformed("invalid value for option `sslmode`")),
    };
    let trust = match roots.filter(|it| !it.is_empty()) {
        Some("system") if library_mode != "require" => {
            return Err(malformed("with sslrootcert=system, sslmode must be verify-full"));
        }
        Some("system") => Trust::System,
        Some(path) => Trust::File { path: path.into(), checks_host: mode == Some("verify-full") },
        None if matches!(mode, Some("verify-ca" | "verify-full")) => Trust::System,
        None => Trust::Anyone,
    };
    Ok((library_mode, trust))
}

fn unparsed(cause: &postgres::Error) -> Error {
    let reason = cause.source().map(ToString::to_string).unwrap_or_default();
    // Only this message of the library is free of the URL's text: it names one of its own options.
    if reason.starts_with("invalid value for option") {
        malformed(&reason)
    } else {
        malformed("it has an unknown option, an option with no value, or a bad % escape")
    }
}

fn malformed(reason: &str) -> Error {
    let form = "postgres://USER:PASSWORD@HOST:PORT/DATABASE";
    Error::new(ErrorKind::Invalid, format!("bad PostgreSQL URL: {reason} (the form is {form})"))
}
