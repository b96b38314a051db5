//! Tunes glibc's allocator, which holds the large blocks.
//!
//! A cycle's tables and responses leave holes in the heap. On a small cluster those are a tenth of lagline's memory, so
//! each such block is mapped on its own and given back. On a large cluster, taking the pages again in every cycle would
//! cost a tenth of the CPU time, so the blocks come from the heap.

use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering};

const M_TRIM_THRESHOLD: c_int = -1;
const M_MMAP_THRESHOLD: c_int = -3;
const M_ARENA_MAX: c_int = -8;

const MAPPED_BYTES_IN_SMALL_HEAP: c_int = 192 << 10;
const MAPPED_BYTES_IN_LARGE_HEAP: c_int = 4 << 20;
const LARGE_HEAP_BYTES: usize = 24 << 20;

/// The address at which the heap becomes large. It is `usize::MAX` once it has.
static END_OF_SMALL_HEAP: AtomicUsize = AtomicUsize::new(usize::MAX);

// SAFETY: these are glibc's signatures. `mallopt` and `malloc_trim` take the allocator's lock, and accept any value.
unsafe extern "C" {
    safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
    safe fn malloc_trim(bytes_to_keep: usize) -> c_int;
    fn sbrk(increment: isize) -> *const u8;
}

fn end_of_heap() -> usize {
    // SAFETY: with an increment of 0, `sbrk` only reads the heap's end.
    unsafe { sbrk(0) }.addr()
}

/// By default glibc keeps an arena for each thread, each at its own peak, and soon stops giving large blocks back.
pub fn configure() {
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
    mallopt(M_MMAP_THRESHOLD, MAPPED_BYTES_IN_SMALL_HEAP);
    END_OF_SMALL_HEAP.store(end_of_heap().saturating_add(LARGE_HEAP_BYTES), Ordering::Relaxed);
}

#[inline]
pub fn before_allocating(size: usize) {
    if size >= MAPPED_BYTES_IN_SMALL_HEAP as usize && end_of_heap() > END_OF_SMALL_HEAP.load(Ordering::Relaxed) {
        END_OF_SMALL_HEAP.store(usize::MAX, Ordering::Relaxed);
        mallopt(M_MMAP_THRESHOLD, MAPPED_BYTES_IN_LARGE_HEAP);
    }
}

pub fn release_free_memory() {
    malloc_trim(0);
}
