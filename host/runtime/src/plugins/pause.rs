//! Spaces out the invocations of a plugin that keeps failing.

use lagline_engine::model::Backoff;

/// A failing plugin is invoked again after this long at the latest, however many snapshots it has left to skip.
const LONGEST_PAUSE_MS: u64 = 5 * 60 * 1000;

/// A plugin that keeps failing skips 0, 1, 3, 7 and more snapshots, so that its timeouts do not slow every cycle.
#[derive(Default)]
pub(super) struct Pause {
    backoff: Backoff,
    snapshots_left: u32,
    failed_at_unix_ms: u64,
}

impl Pause {
    pub fn skips_snapshot(&mut self, now_unix_ms: u64) -> bool {
        let skips = self.snapshots_left > 0 && now_unix_ms.abs_diff(self.failed_at_unix_ms) < LONGEST_PAUSE_MS;
        self.snapshots_left = self.snapshots_left.saturating_sub(1);
        skips
    }

    pub fn record_failure(&mut self, now_unix_ms: u64) {
        self.snapshots_left = self.backoff.record_failure(Backoff::MAX_DOUBLINGS) - 1;
        self.failed_at_unix_ms = now_unix_ms;
    }
}

#[test]
fn the_pause_doubles_up_to_five_minutes() {
    let mut pause = Pause::default();
    let mut invoked_on = Vec::new();
    for snapshot in 0..140 {
        if !pause.skips_snapshot(snapshot * 10_000) {
            pause.record_failure(snapshot * 10_000);
            invoked_on.push(snapshot);
        }
    }
    assert_eq!(invoked_on, [0, 1, 3, 7, 15, 31, 61, 91, 121]);
}
