use std::time::Duration;

use sessionproof::{Backend, Data, ErrorKind, Write};

use crate::{Site, entry};

#[test]
#[ignore = "needs a server"]
fn a_locked_session_is_busy_and_holds_up_no_other() {
    let mut site = Site::new();
    let impatient = site.backend.clone().lock_timeout(Duration::ZERO);
    let mut store = impatient.connect(&site.place).unwrap();
    store.create("held").unwrap();
    site.sql("BEGIN; SELECT 1 FROM sessionproof_fixture.sessions FOR UPDATE");

    assert_eq!(store.commit("held", &entry("e1")).unwrap_err().kind(), ErrorKind::Busy);
    assert_eq!(store.entries("held").unwrap(), []);
    store.create("free").unwrap();
    store.commit("free", &entry("e1")).unwrap();
    site.sql("ROLLBACK");
    assert_eq!(store.commit("held", &entry("e1")).unwrap().unwrap().first, 1);
}

#[test]
#[ignore = "needs a server"]
fn a_connection_that_was_cut_is_replaced() {
    let mut site = Site::new();
    let mut store = site.connect_with(&format!("application_name={}", site.schema)).unwrap();
    store.create("chat").unwrap();
    store.commit("chat", &entry("e1")).unwrap();
    let cut = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
               WHERE application_name = 'sessionproof_fixture'";
    assert_eq!(site.sql(cut), ["t"]);
    assert_eq!(store.commit("chat", &entry("e2")).unwrap().unwrap().first, 2);
}

#[test]
#[ignore = "needs a server"]
fn commits_are_synchronous_whatever_the_default() {
    let mut site = Site::new();
    let mut store = site.connect_with("options=-csynchronous_commit%3Doff").unwrap();
    site.sql(
        "ALTER TABLE sessionproof_fixture.sessions
         ADD setting text DEFAULT current_setting('synchronous_commit')",
    );
    store.create("chat").unwrap();
    assert_eq!(site.sql("SELECT setting FROM sessionproof_fixture.sessions"), ["on"]);
}

#[test]
#[ignore = "needs a server"]
fn ids_and_keys_may_be_longer_than_an_index_entry() {
    let mut random = fastrand::Rng::with_seed(1);
    let long: String = (0..20_000).map(|_| random.alphanumeric()).collect();
    let site = Site::new();
    let mut store = site.connect();
    store.create(&long).unwrap();
    store.commit(&long, &entry(&long)).unwrap();
    let data = Data::Bytes(Vec::new());
    let set = Write::SetValue { namespace: long.clone(), key: long.clone(), data: data.clone() };
    store.commit(&long, &[set]).unwrap();
    assert!(store.entry(&long, &long).unwrap().is_some());
    assert_eq!(store.values(&long, &long, &long[..9]).unwrap()[0].data, data);
}
