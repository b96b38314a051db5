//! The `idle-for` and `abandoned-for` steps: drop the groups and subscriptions that have been unused for a time.
//! The time counts from the first snapshot in which the plugin saw the row unused.

use std::time::Duration;

use common::{Row, StateByKey};
use lagline_plugin::{Snapshot, Status};

use crate::cut_list::CutList;
use crate::settings::Settings;

#[derive(Clone, Copy)]
enum Usage {
    InUse,
    /// `commits` is the sum of the row's committed offsets. The timer restarts when that sum changes.
    Unused {
        commits: u64,
    },
    /// The row's timer keeps running, but the row is not dropped.
    Unknown,
}

/// A timer is the time since which a row has been unused, and the sum of the row's committed offsets at that time.
struct Timers<'a> {
    previous: &'a StateByKey,
    current: StateByKey,
    now_ms: u64,
}

impl Timers<'_> {
    /// Starts, continues or stops the row's timer. Returns whether the row has been unused for `limit`.
    fn update(&mut self, key: u64, usage: Usage, limit: Duration) -> bool {
        match usage {
            Usage::InUse => false,
            Usage::Unknown => {
                if let Some(&timer) = self.previous.get(&key) {
                    self.current.insert(key, timer);
                }
                false
            }
            Usage::Unused { commits } => {
                let since_ms = match self.previous.get(&key) {
                    Some(&[since_ms, previous_commits]) if previous_commits == commits => since_ms,
                    _ => self.now_ms,
                };
                self.current.insert(key, [since_ms, commits]);
                u128::from(self.now_ms.saturating_sub(since_ms)) >= limit.as_millis()
            }
        }
    }
}

pub fn drop_idle_rows(snapshot: &Snapshot, settings: &Settings, saved_timers: &mut StateByKey, cuts: &mut CutList) {
    let mut timers =
        Timers { previous: saved_timers, current: StateByKey::default(), now_ms: snapshot.taken_at_unix_ms() };
    if let Some(limit) = settings.idle_for {
        drop_idle_groups(snapshot, limit.0, &mut timers, cuts);
    }
    if let Some(limit) = settings.abandoned_for {
        drop_abandoned_subscriptions(snapshot, limit.0, &mut timers, cuts);
    }
    if timers.current != *saved_timers {
        *saved_timers = timers.current;
        common::save_state(saved_timers);
    }
}

fn drop_idle_groups(snapshot: &Snapshot, limit: Duration, timers: &mut Timers, cuts: &mut CutList) {
    for group in snapshot.groups() {
        let backlog = group.backlog();
        let usage = match group.member_count() {
            Some(0) if backlog.complete() => Usage::Unused { commits: backlog.commits().unwrap_or(0) },
            Some(0) | None => Usage::Unknown,
            Some(_) => Usage::InUse,
        };
        if timers.update(group.key(), usage, limit) {
            cuts.drop(Row::Group(group));
        }
    }
}

/// A group is dropped too once this step drops all of its subscriptions.
fn drop_abandoned_subscriptions(snapshot: &Snapshot, limit: Duration, timers: &mut Timers, cuts: &mut CutList) {
    for group in snapshot.groups() {
        let mut dropped = 0;
        for subscription in group.subscriptions() {
            let usage = if !subscription.backlog().complete() {
                Usage::Unknown
            } else if subscription.status() == Status::Abandoned {
                Usage::Unused { commits: 0 }
            } else {
                Usage::InUse
            };
            if timers.update(subscription.key(), usage, limit) {
                cuts.drop(Row::Subscription(subscription));
                dropped += 1;
            }
        }
        if dropped > 0 && dropped == group.subscriptions().len() {
            cuts.drop(Row::Group(group));
        }
    }
}
