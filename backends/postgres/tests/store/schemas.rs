use std::sync::Barrier;
use std::thread;

use sessionproof::{Backend, ErrorKind};

use crate::{Site, entry, sample};

const VERSION_1: &str = include_str!("../fixtures/v1.sql");
const SCHEMA: &str = "SELECT nspname FROM pg_namespace WHERE nspname = 'sessionproof_fixture'";

fn assert_refused(site: &Site, reason: &str) {
    let errors = [site.backend.connect(&site.place).err(), site.backend.destroy(&site.place).err()];
    for error in errors.map(Option::unwrap) {
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        assert!(error.message().contains(reason), "{error}");
    }
}

#[test]
#[ignore = "needs a server"]
fn version_1_opens_whole() {
    let mut site = Site::new();
    site.sql(VERSION_1);
    sample::assert_whole(&mut *site.connect());
}

#[test]
#[ignore = "needs a server"]
fn version_2_opens_whole() {
    let mut site = Site::new();
    site.sql(include_str!("../fixtures/v2.sql"));
    sample::edited::assert_whole(&site.backend, &site.place);
    site.connect().delete("edited").unwrap();
    sample::assert_whole(&mut *site.connect());
}

#[test]
#[ignore = "needs a server"]
fn eight_connections_migrate_one_namespace() {
    let mut site = Site::new();
    site.sql(VERSION_1);
    let (backend, place, start) = (&site.backend, &site.place, &Barrier::new(8));
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                start.wait();
                assert_eq!(backend.connect(place).unwrap().list().unwrap().len(), 4);
            });
        }
    });
}

#[test]
#[ignore = "needs a server"]
fn a_newer_version_is_neither_used_nor_dropped() {
    let mut site = Site::new();
    site.sql(&VERSION_1.replace("format version 1", "format version 3"));
    assert_refused(&site, "format version 3, which is newer");
    assert_eq!(site.sql("SELECT count(*) FROM sessionproof_fixture.sessions"), ["4"]);
}

#[test]
#[ignore = "needs a server"]
fn a_foreign_schema_is_neither_used_nor_dropped() {
    let mut site = Site::new();
    site.sql("CREATE SCHEMA sessionproof_fixture");
    assert_refused(&site, "not made by sessionproof");
    site.sql("CREATE TABLE sessionproof_fixture.sessions AS SELECT 'theirs'");
    assert_refused(&site, "not made by sessionproof");
    assert_eq!(site.sql("TABLE sessionproof_fixture.sessions"), ["theirs"]);
}

#[test]
#[ignore = "needs a server"]
fn destroy_drops_its_own_schema_only() {
    let (mut site, neighbour) = (Site::new(), Site::new());
    sample::write(&mut *site.connect());
    sample::write(&mut *neighbour.connect());
    assert_eq!(site.sql(SCHEMA).len(), 1);
    for _ in 0..2 {
        site.backend.destroy(&site.place).unwrap();
        assert_eq!(site.sql(SCHEMA).len(), 0);
    }
    sample::assert_whole(&mut *neighbour.connect());
}

#[test]
#[ignore = "needs a server"]
fn destroy_refuses_to_take_other_peoples_objects_with_it() {
    for object in [
        "CREATE TABLE sessionproof_fixture.notes ()",
        "CREATE TEMPORARY VIEW report AS TABLE sessionproof_fixture.log",
    ] {
        let mut site = Site::new();
        sample::write(&mut *site.connect());
        site.sql(object);
        assert_eq!(site.backend.destroy(&site.place).unwrap_err().kind(), ErrorKind::Conflict);
        sample::assert_whole(&mut *site.connect());
    }
}

#[test]
#[ignore = "needs a server"]
fn eight_connections_start_one_namespace() {
    let site = Site::new();
    let (backend, place, start) = (&site.backend, &site.place, &Barrier::new(8));
    thread::scope(|scope| {
        for number in 0..8 {
            scope.spawn(move || {
                start.wait();
                let mut store = backend.connect(place).unwrap();
                store.create("chat").unwrap();
                store.commit("chat", &entry(&format!("e{number}"))).unwrap();
            });
        }
    });
    let entries = site.connect().entries("chat").unwrap();
    assert!(entries.iter().map(|entry| entry.seq).eq((1..=8).map(Some)), "{entries:?}");
}
