//! Tunes glibc's allocator, which holds the large blocks.

use std::ffi::c_int;

const M_TRIM_THRESHOLD: c_int = -1;
const M_MMAP_THRESHOLD: c_int = -3;
const M_ARENA_MAX: c_int = -8;

// SAFETY: these are glibc's signatures. Both functions take the allocator's lock, and accept any value.
unsafe extern "C" {
    safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
    safe fn malloc_trim(bytes_to_keep: usize) -> c_int;
}

/// By default glibc keeps an arena for each thread, each at its own peak, and soon stops giving large blocks back.
/// Giving back every block from 200 KiB on would save about 3 MB, but taking the pages again makes a cycle a sixth slower.
pub fn configure() {
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
}

pub fn release_free_memory() {
    malloc_trim(0);
}
