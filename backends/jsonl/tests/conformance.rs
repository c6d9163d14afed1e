//! The whole contract.

fn main() {
    sessionproof::Suite::new().backend(sessionproof_jsonl::Jsonl::new()).main()
}
