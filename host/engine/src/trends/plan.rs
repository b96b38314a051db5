//! The end of a pass: what each partition's history no longer needs, and what it lacks.

use foldhash::HashMap;

use super::logs::TopicHistory;
use super::millis;
use super::pass::Pass;
use crate::Name;
use crate::extras::{Errands, LogRef, Peek, Search};
use crate::snapshot::Snapshot;

impl Pass<'_> {
    pub fn finish(mut self, snapshot: &Snapshot) -> (HashMap<Name, TopicHistory>, Errands) {
        self.readers.sort_unstable_by_key(|reader| (reader.partition, reader.oldest_unread));
        let mut by_partition = self.readers.chunk_by(|a, b| a.partition == b.partition).peekable();
        let mut partitions = (0..).zip(&snapshot.partitions);
        let mut errands = Errands::new(snapshot.brokers.clone(), self.tolerance);
        let (settings, now, mut offsets) = (self.settings, self.moment.ended, Vec::new());

        for (topic, history) in snapshot.topics.iter().zip(&mut self.topics) {
            let may_be_compacted = history.may_be_compacted;
            for ((rank, log), (index, partition)) in history.logs.iter_mut().enumerate().zip(&mut partitions) {
                let readers = by_partition.next_if(|readers| readers[0].partition == index).unwrap_or_default();
                offsets.clear();
                offsets.extend(readers.iter().map(|reader| reader.oldest_unread));
                let start = partition.bounds.start.unwrap_or(0);
                log.prune(
                    start,
                    |commit| readers.iter().any(|it| it.commit == commit),
                    &offsets,
                    settings.history,
                    now,
                );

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
                let mut commits: Vec<_> =
                    readers.iter().filter(|reader| reader.wants_peek).map(|reader| reader.commit).collect();
                commits.dedup();
                errands.peeks.extend(commits.into_iter().map(|commit| Peek { log: log_ref(), commit, readable }));

                let wanted: Vec<_> = readers.iter().filter_map(|reader| reader.wanted).collect();
                let unbounded = wanted.last().is_some_and(|highest| !log.stamps.has_fact_above(highest.offset));
                let ask_newest =
                    (settings.newest_stamps || unbounded) && start < end && log.stamps.newest_asked_at != Some(end);
                if settings.probes && (ask_newest || !wanted.is_empty()) {
                    let stamps = log.stamps.clone();
                    errands.searches.push(Search {
                        log: log_ref(),
                        start,
                        end,
                        may_be_compacted,
                        ask_newest,
                        wanted,
                        stamps,
                    });
                }
            }
            let due = |interval| history.settings_asked_at.is_none_or(|at| now - at >= millis(interval));
            if settings.topic_settings_interval.is_some_and(due) {
                errands.topic_settings.push(topic.name.clone());
            }
        }
        (snapshot.topics.iter().map(|topic| topic.name.clone()).zip(self.topics).collect(), errands)
    }
}
