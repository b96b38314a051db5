//! Finds free ports on loopback.

use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};

/// Returns a loopback address that nothing listens on. Its port is below the ephemeral range, so no outgoing connection
/// takes it.
pub fn free_address() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let candidates =
        (0..10_000).map(|_| 20_000 + (std::process::id() * 509 + NEXT.fetch_add(1, Ordering::Relaxed)) % 10_000);
    let mut candidates = candidates.map(|port| format!("127.0.0.1:{port}"));
    candidates.find(|address| TcpListener::bind(address).is_ok()).expect("no free port")
}
