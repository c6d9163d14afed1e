//! Spec files: a mistake names its line, and the model accepts what a correct store answers.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    sessionproof::fuzzing::spec(text, &sessionproof_memory::Memory::new());
});
