//! The whole contract, on the server that `.ci/postgres start` makes.

use libtest_mimic::{Arguments, Trial};
use sessionproof::{Capability, Suite};
use sessionproof_postgres::Postgres;

const URL: &str = "SESSIONPROOF_POSTGRES_URL";

fn main() {
    let Some(url) = std::env::var(URL).ok().filter(|url| !url.is_empty()) else {
        let missing = || Err(format!("set {URL} to what `.ci/postgres start` prints").into());
        let trial = Trial::test("postgres::needs-a-server", missing).with_ignored_flag(true);
        libtest_mimic::run(&Arguments::from_args(), vec![trial]).exit()
    };
    let store = Postgres::new(&url).unwrap_or_else(|cause| panic!("{URL}: {}", cause.message()));
    Suite::new().backend(store).require(Capability::Server).require("many").main()
}
