//! The whole contract, and the upgrade from each release.

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

fn main() {
    let suite = sessionproof::Suite::new().backend(sessionproof_sqlite::Sqlite::new());
    let releases = ["05f3da5", "b6c97d3"].map(|it| format!("{FIXTURES}/{it}"));
    releases.iter().fold(suite, sessionproof::Suite::upgrade_from_frozen).main()
}
