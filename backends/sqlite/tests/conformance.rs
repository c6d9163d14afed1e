//! The whole contract.

fn main() {
    sessionproof::Suite::new().backend(sessionproof_sqlite::Sqlite::new()).main()
}
