//! The whole contract.

fn main() {
    sessionproof::Suite::new().backend(sessionproof_memory::Memory::new()).main()
}
