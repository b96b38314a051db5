//! Waits for a condition, and panics if the wait times out.

use std::time::{Duration, Instant};

/// The timeout of every wait. It is long because a busy machine is slow, and a successful wait ends early anyway.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(180);

/// Polls until `attempt` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(began.elapsed() < WAIT_TIMEOUT, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}
