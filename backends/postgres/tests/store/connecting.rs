use std::fs;
use std::net::TcpListener;
use std::thread;

use sessionproof::{Backend, Error, ErrorKind, Place};
use sessionproof_postgres::Postgres;

use crate::{Site, url};

const PASSWORD: &str = "hunter2";

fn assert_explains(error: &Error, reason: &str) {
    assert!(error.message().contains(reason), "{error}");
    assert!(!format!("{error} {error:?}").contains(PASSWORD), "{error}");
}

fn failure_to_connect(url: &str) -> Error {
    let backend = Postgres::new(url).unwrap();
    assert!(!format!("{backend:?}").contains(PASSWORD));
    backend.connect(&Place::new(".", "unused")).err().unwrap()
}

fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://me:{PASSWORD}@{}/db", listener.local_addr().unwrap());
    (listener, url)
}

#[test]
fn a_bad_url_is_explained_without_its_password() {
    for (url, reason) in [
        ("", "must start with postgres://"),
        ("mysql://me:hunter2@localhost/db", "must start with postgres://"),
        ("host=localhost password=hunter2", "must start with postgres://"),
        ("postgres://me:a@hunter2@localhost/db", "%40"),
        ("postgres://localhost/db?password=a@hunter2", "%40"),
        ("postgres://me:hunter2/db", "port"),
        ("postgres://me:hunter2@localhost:99999/db", "port"),
        ("postgres://me:hunter2@/db", "no host"),
        ("postgres://localhost/db?hunter2=1", "unknown option"),
        ("postgres://localhost/db?sslmode=hunter2", "sslmode"),
        ("postgres://localhost/db?sslrootcert=absent/hunter2", "sslrootcert"),
        ("postgres://localhost/db?sslrootcert=system&sslmode=prefer", "must be verify-full"),
        ("postgres://localhost/db?sslmode=prefer&sslrootcert=system", "must be verify-full"),
        ("postgres://localhost/db?sslmode=require&ssl%6dode=disable", "two different values"),
        ("postgres://localhost/db?password=a&password=hunter2", "two different values"),
    ] {
        let error = Postgres::new(url).expect_err(url);
        assert_eq!(error.kind(), ErrorKind::Invalid, "{url}");
        assert_explains(&error, reason);
    }
}

#[test]
fn a_bad_namespace_is_refused_before_connecting() {
    let (_listener, url) = listen();
    let backend = Postgres::new(&url).unwrap();
    for namespace in ["Upper", "a; DROP SCHEMA b", "é", &"a".repeat(49)] {
        let place = Place::new(".", namespace);
        assert_eq!(backend.connect(&place).err().unwrap().kind(), ErrorKind::Invalid);
        assert_eq!(backend.destroy(&place).unwrap_err().kind(), ErrorKind::Invalid);
    }
}

#[test]
fn a_peer_that_hangs_up_is_reported() {
    let (listener, url) = listen();
    let peer = thread::spawn(move || drop(listener.accept()));
    assert_explains(&failure_to_connect(&url), "cannot connect to PostgreSQL");
    peer.join().unwrap();
}

#[test]
fn a_silent_peer_is_given_up_on() {
    let (_listener, url) = listen();
    assert_explains(
        &failure_to_connect(&format!("{url}?connect_timeout=1")),
        "no answer within 1s",
    );
}

#[test]
#[ignore = "needs a server"]
fn a_wrong_password_or_database_is_explained() {
    let error = failure_to_connect(&format!("{}?password={PASSWORD}", url()));
    assert_explains(&error, "password is wrong");
    let error = failure_to_connect(&format!("{}?dbname={PASSWORD}", url()));
    assert_explains(&error, "database does not exist");
}

/// Whether the connection is encrypted, or why there is none. It is the same in either order.
fn encryption(site: &mut Site, options: &[&str]) -> Result<bool, String> {
    let mut outcome = |options: Vec<&str>| {
        let name = format!("test_{}", fastrand::u64(..));
        let options = format!("{}&application_name={name}", options.join("&"));
        let _store = site.connect_with(&options).map_err(|error| error.to_string())?;
        let ssl = "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)";
        Ok(site.sql(&format!("{ssl} WHERE application_name = '{name}'")) == ["t"])
    };
    let forwards = outcome(options.to_vec());
    assert_eq!(forwards, outcome(options.iter().rev().copied().collect()), "{options:?}");
    forwards
}

#[test]
#[ignore = "needs a server"]
fn a_self_signed_server_is_checked_as_far_as_the_url_asks() {
    let mut site = Site::new();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, &site.sql("SELECT pg_read_file(current_setting('ssl_cert_file'))")[0])
        .unwrap();
    let own = format!("sslrootcert={}", file.path().display());
    let other = concat!("sslrootcert=", env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stranger.crt");
    for (options, encrypted) in [
        (&[][..], Some(true)),
        (&["sslmode=disable"], Some(false)),
        (&["sslmode=require"], Some(true)),
        (&["sslmode=require", &own], Some(true)),
        (&["sslmode=verify-ca", &own], Some(true)),
        (&["sslmode=verify-full", &own], Some(true)),
        (&["sslmode=prefer", other], Some(false)),
        (&["sslmode=require", other], None),
        (&["sslmode=verify-full", other], None),
        (&["sslmode=verify-full"], None),
        (&["sslrootcert=system"], None),
        (&["sslmode=require", "sslrootcert=system"], None),
    ] {
        let outcome = encryption(&mut site, options);
        assert_eq!(outcome.clone().ok(), encrypted, "{options:?}: {outcome:?}");
        assert!(outcome.err().is_none_or(|it| it.contains("certificate")), "{options:?}");
    }

    // The same server, under a name that its certificate lacks.
    let renamed = url().replace("@127.0.0.1:", "@localhost:");
    let connect = |mode: &str| {
        let url = format!("{renamed}?hostaddr=127.0.0.1&{own}&sslmode={mode}");
        Postgres::new(&url).unwrap().connect(&site.place).map(drop)
    };
    connect("verify-ca").unwrap();
    assert_explains(&connect("verify-full").unwrap_err(), "not valid for name");
}
