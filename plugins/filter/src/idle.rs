//! Drops what has been out of use for a time. That is counted from when the plugin first saw it so.

use common::{Ledger, Row, Span};
use lagline_plugin::{Snapshot, Status};

use crate::kept::Kept;

/// Since when each row has been out of use, and its commits then.
struct Timers<'a> {
    before: &'a Ledger,
    after: Ledger,
    now: u64,
}

impl Timers<'_> {
    /// `unused` is `None` when it cannot be told: the timer goes on, and the row stays.
    fn has_run(&mut self, key: u64, unused: Option<bool>, commits: u64, span: Span) -> bool {
        let before = self.before.0.get(&key).copied();
        let timer = match unused {
            None => before,
            Some(false) => None,
            Some(true) => before.filter(|&[_, then]| then == commits).or(Some([self.now, commits])),
        };
        self.after.0.extend(timer.map(|timer| (key, timer)));
        unused.is_some()
            && timer.is_some_and(|[since, _]| u128::from(self.now.saturating_sub(since)) >= span.0.as_millis())
    }
}

pub fn drop_the_idle(
    snapshot: &Snapshot,
    idle_for: Option<Span>,
    abandoned_for: Option<Span>,
    ledger: &mut Ledger,
    kept: &mut Kept,
) {
    let mut timers = Timers { before: ledger, after: Ledger::default(), now: snapshot.taken_at_unix_ms() };
    if let Some(span) = idle_for {
        for group in snapshot.groups() {
            let backlog = group.backlog();
            let unused = group.member_count().map(|count| count == 0).filter(|&empty| !empty || backlog.complete());
            if timers.has_run(group.key(), unused, backlog.commits().unwrap_or(0), span) {
                kept.drop(Row::Group(group));
            }
        }
    }
    if let Some(span) = abandoned_for {
        for group in snapshot.groups() {
            let mut dropped = 0;
            for subscription in group.subscriptions() {
                let abandoned = subscription.backlog().complete().then(|| subscription.status() == Status::Abandoned);
                if timers.has_run(subscription.key(), abandoned, 0, span) {
                    kept.drop(Row::Subscription(subscription));
                    dropped += 1;
                }
            }
            if dropped > 0 && dropped == group.subscriptions().len() {
                kept.drop(Row::Group(group));
            }
        }
    }
    if timers.after != *ledger {
        *ledger = timers.after;
        ledger.save();
    }
}
