//! Every design passes every rule that it claims.

use sessionproof::Suite;
use sessionproof_designs::{Redb, Rewritten, Segments};

fn main() {
    Suite::new().backend(Rewritten).backend(Segments).backend(Redb).main()
}
