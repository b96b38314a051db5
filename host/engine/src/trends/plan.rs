//! The end of a pass: what each partition's history no longer needs, and what it lacks.

use foldhash::HashMap;

use super::logs::TopicHistory;
use super::millis;
use super::pass::{Pass, Readers};
use crate::Name;
use crate::extras::{Errands, LogRef, Peek, Search};
use crate::snapshot::Snapshot;

impl Pass<'_> {
    pub fn finish(mut self, snapshot: &Snapshot) -> (HashMap<Name, TopicHistory>, Errands) {
        let mut partitions = snapshot.partitions.iter().zip(self.readers);
        let mut errands = Errands::new(snapshot.brokers.clone(), self.tolerance);
        let (settings, now) = (self.settings, self.moment.ended);

        for (topic, history) in snapshot.topics.iter().zip(&mut self.topics) {
            let may_be_compacted = history.may_be_compacted;
            let mut needs_lookups = false;
            for ((rank, log), (partition, mut readers)) in history.logs.iter_mut().enumerate().zip(&mut partitions) {
                let start = partition.bounds.start.unwrap_or(0);
                readers.prune(log, start, settings.history, now);
                log.backoff.count_cycle();
                let Readers { mut wanted, mut commits, .. } = readers;

                let Some((leader, (readable, end))) =
                    partition.leader.zip(partition.bounds.readable.zip(partition.bounds.end))
                else {
                    continue;
                };
                let log_ref = || LogRef {
                    topic: topic.name.clone(),
                    number: partition.number,
                    leader,
                    rank,
                    history_since: log.since,
                };
                commits.retain(|&(_, wants_peek)| wants_peek);
                commits.sort_unstable();
                commits.dedup();
                errands.peeks.extend(commits.into_iter().map(|(commit, _)| Peek { log: log_ref(), commit, readable }));

                if log.backoff.is_paused() {
                    wanted.clear();
                }
                wanted.sort_unstable_by_key(|it| (it.offset, it.soon_seen, !it.live));
                wanted.dedup_by_key(|it| it.offset);
                wanted.shrink_to_fit();
                let unbounded = wanted.last().is_some_and(|highest| !log.stamps.has_fact_above(highest.offset));
                let ask_newest =
                    (settings.newest_stamps || unbounded) && start < end && log.stamps.newest_asked_at != Some(end);
                if settings.probes && (ask_newest || !wanted.is_empty()) {
                    needs_lookups |= !wanted.is_empty();
                    errands.searches.push(Search {
                        log: log_ref(),
                        start,
                        end,
                        may_be_compacted,
                        may_be_tiered: true,
                        ask_newest,
                        newest_is_shown: settings.newest_stamps,
                        wanted,
                        stamps: log.stamps.clone(),
                        last_searched_at: log.last_searched_at,
                        failed_before: log.backoff.failures() > 0,
                        lookups: 0,
                        has_failed: false,
                        has_succeeded: false,
                    });
                }
            }
            let due = |interval| history.settings_asked_at.is_none_or(|at| now - at >= millis(interval));
            let was_not_tiered = history.settings.as_ref().is_some_and(|configs| !configs.may_be_tiered());
            if settings.topic_settings_interval.is_some_and(due) || (needs_lookups && was_not_tiered) {
                errands.topic_settings.push(topic.name.clone());
            }
        }
        (snapshot.topics.iter().map(|topic| topic.name.clone()).zip(self.topics).collect(), errands)
    }
}
