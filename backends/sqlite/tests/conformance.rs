//! The whole contract, and the upgrade from each release.

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/05f3da5");

fn main() {
    let suite = sessionproof::Suite::new().backend(sessionproof_sqlite::Sqlite::new());
    suite.upgrade_from_frozen(RELEASED).main()
}
