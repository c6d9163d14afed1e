//! Reading a connection URL. No error repeats any of it, because any part may be the password.

use std::error::Error as _;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use postgres::Config;
use sessionproof_core::{Error, ErrorKind, Result};

/// What a URL asks for.
pub(crate) struct Target {
    pub config: Config,
    /// The certificates to trust in place of the system's.
    pub root_certificates: Option<PathBuf>,
}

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

    // The client library knows neither `sslrootcert` nor the modes that verify.
    let mut root_certificates = None;
    let mut options = Vec::new();
    for option in query.split('&') {
        match option.split_once('=') {
            Some(("sslmode", "verify-ca" | "verify-full")) => options.push("sslmode=require"),
            Some(("sslrootcert", "system")) => options.push("sslmode=require"),
            Some(("sslrootcert", path)) => {
                root_certificates =
                    Some(percent_decode_str(path).decode_utf8_lossy().as_ref().into());
            }
            _ => options.push(option),
        }
    }
    let url = format!("{}{}", &url[..url.len() - query.len()], options.join("&"));
    let config: Config = url.parse().map_err(|cause| unparsed(&cause))?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err(malformed("it names no host"));
    }
    Ok(Target { config, root_certificates })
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
