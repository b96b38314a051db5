//! Hands the same bytes to every decoder. `tests/fuzz/run` starts it.
#![no_main]

mod guarantees;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    guarantees::check_response(bytes);
    if let Some((&key_size, rest)) = bytes.split_first() {
        let (key, value) = rest.split_at(rest.len().min(key_size.into()));
        guarantees::check_record(key, value);
    }
});
