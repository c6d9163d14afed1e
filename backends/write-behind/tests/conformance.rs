//! The whole contract.

use sessionproof_jsonl::Jsonl;
use sessionproof_write_behind::WriteBehind;

fn main() {
    sessionproof::Suite::new().backend(WriteBehind::new(Jsonl::new())).main()
}
