//! The global allocator, which chooses by size.
//!
//! Small blocks come from mimalloc, which is several times faster with a snapshot's names and labels. Large ones come
//! from the system's allocator, which keeps far less memory once a table or a response has been freed.
#![allow(unsafe_code)]

#[cfg(target_env = "gnu")]
mod glibc;

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

const SMALL_BYTES: usize = 512;

struct BySize;

#[global_allocator]
static ALLOCATOR: BySize = BySize;

fn is_small(size: usize) -> bool {
    size < SMALL_BYTES
}

// SAFETY: callers give a block's present size, so it always goes back to the allocator that it came from.
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's guarantees about `layout` are passed on unchanged.
        unsafe { if is_small(layout.size()) { MiMalloc.alloc(layout) } else { System.alloc(layout) } }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's guarantees about `layout` are passed on unchanged.
        unsafe { if is_small(layout.size()) { MiMalloc.alloc_zeroed(layout) } else { System.alloc_zeroed(layout) } }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `layout` has the block's current size, which chose the allocator that the block came from.
        unsafe { if is_small(layout.size()) { MiMalloc.dealloc(block, layout) } else { System.dealloc(block, layout) } }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match (is_small(layout.size()), is_small(size)) {
            // SAFETY: the block is small, so it came from mimalloc, and it stays small.
            (true, true) => unsafe { MiMalloc.realloc(block, layout, size) },
            // SAFETY: the block is large, so it came from the system's allocator, and it stays large.
            (false, false) => unsafe { System.realloc(block, layout, size) },
            // SAFETY: the caller guarantees that `size` is valid for the alignment. The new block is distinct from the old
            // one, and both hold the number of bytes that is copied.
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}

/// Call this before any thread starts.
pub fn configure() {
    // mimalloc would keep freed pages for a second, by when the next cycle has taken others.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    #[cfg(target_env = "gnu")]
    glibc::configure();
}

/// Gives back what reading the settings has freed. Those pages would otherwise lie unused under the metrics SDK's
/// tables, which are large and nearly empty.
pub fn release_free_memory() {
    mimalloc::collect(true);
    #[cfg(target_env = "gnu")]
    glibc::release_free_memory();
}

#[test]
fn a_block_keeps_its_bytes_as_it_grows_and_shrinks_between_allocators() {
    let mut bytes = Vec::new();
    for byte in (0..=u8::MAX).cycle().take(4 * SMALL_BYTES) {
        bytes.reserve_exact(1);
        bytes.push(byte);
    }
    while let Some(byte) = bytes.pop() {
        assert_eq!(byte, bytes.len() as u8);
        bytes.shrink_to_fit();
    }
}
