//! Protocol frames, in both directions.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    sessionproof::fuzzing::protocol(input, &sessionproof_memory::Memory::new());
});
