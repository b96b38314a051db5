//! What is remembered of each topic and partition.

use std::sync::Arc;

use super::backoff::Backoff;
use super::rate::Rate;
use super::stamps::Stamps;
use super::timeline::Timeline;
use super::{Millis, Moment};
use crate::cluster::TopicId;
use crate::extras::{Peeked, Search};
use crate::snapshot::{Bounds, Retention, TopicSettings};

/// How long probes stay distrusted after a contradiction, and a refused read is not tried again.
const RETRY_AFTER: Millis = 10 * 60 * 1000;

#[derive(Debug)]
pub(super) struct TopicHistory {
    pub id: TopicId,
    pub settings: Option<Arc<TopicSettings>>,
    /// These two follow from the settings. Each position needs them.
    pub may_be_compacted: bool,
    pub retention: Retention,
    pub settings_asked_at: Option<Millis>,
    /// In the order of the topic's partitions.
    pub logs: Vec<LogHistory>,
}

impl TopicHistory {
    pub fn new(id: TopicId) -> Self {
        let retention = Retention::Unpredictable;
        Self { id, settings: None, may_be_compacted: true, retention, settings_asked_at: None, logs: Vec::new() }
    }

    pub fn learn_settings(&mut self, settings: Option<Arc<TopicSettings>>, now: Millis) {
        self.may_be_compacted = settings.as_ref().is_none_or(|it| it.may_be_compacted());
        self.retention = settings.as_ref().map_or(Retention::Unpredictable, |it| it.retention());
        (self.settings, self.settings_asked_at) = (settings, Some(now));
    }
}

#[derive(Debug, Default)]
pub(super) struct LogHistory {
    /// When this history began. Findings that were asked for before then are about another log.
    pub since: Millis,
    pub timeline: Timeline,
    pub stamps: Stamps,
    pub backoff: Backoff,
    pub last_searched_at: Millis,
    pub rate: Rate,
    last_end: Option<(u64, Millis)>,
    stamps_learnt_at: Millis,
    /// What was read at each commit that stands still, and when.
    peeks: Vec<(u64, Peeked, Millis)>,
}

impl LogHistory {
    pub fn observe(&mut self, bounds: &Bounds, moment: &Moment, rate_window: Millis) {
        let Some(end) = bounds.end else { return };
        match self.last_end {
            Some((last, at)) if end >= last => self.rate.add(end - last, moment.ended - at, rate_window),
            // New, truncated, or made again on a Kafka without topic ids.
            _ => *self = Self { since: moment.ended, ..Self::default() },
        }
        self.last_end = Some((end, moment.ended));
        self.timeline.record(end, moment.began, moment.ended);
        if self.stamps.contradictory && moment.ended - self.stamps_learnt_at > RETRY_AFTER {
            self.stamps = Stamps::default();
        }
    }

    pub fn learn_search(&mut self, search: Search, now: Millis) {
        if search.has_failed || search.has_succeeded {
            self.backoff.record(!search.has_failed);
        }
        // A search that ran out of time keeps its place in the queue.
        if search.has_failed || search.wanted.is_empty() {
            self.last_searched_at = now;
        }
        if !self.stamps.contradictory {
            self.stamps_learnt_at = now;
        }
        let earlier = std::mem::replace(&mut self.stamps, search.stamps);
        // Lookups on a tiered topic can take several cycles, in which the newest timestamp was read again.
        if earlier.newest_asked_at > self.stamps.newest_asked_at {
            (self.stamps.newest, self.stamps.newest_asked_at) = (earlier.newest, earlier.newest_asked_at);
        }
    }

    pub fn learn_peek(&mut self, commit: u64, peeked: Peeked, now: Millis) {
        self.peeks.retain(|&(at_commit, ..)| at_commit != commit);
        self.peeks.push((commit, peeked, now));
    }

    pub fn peeked_at(&self, commit: u64) -> Option<Peeked> {
        self.peeks.iter().find(|&&(at_commit, ..)| at_commit == commit).map(|&(_, peeked, _)| peeked)
    }

    pub fn is_over(&self, limit: usize) -> bool {
        self.timeline.len().max(self.stamps.len()) > limit
    }

    /// `oldest_unread` holds, in order, where the groups on the partition have come to. The first is enough unless it
    /// [is over](Self::is_over) the limit.
    pub fn prune(
        &mut self,
        start: u64,
        is_a_commit: impl Fn(u64) -> bool,
        oldest_unread: &[u64],
        limit: usize,
        now: Millis,
    ) {
        self.timeline.prune(oldest_unread, limit, now);
        self.stamps.prune(start, oldest_unread, limit);
        self.peeks.retain(|&(commit, peeked, at)| {
            is_a_commit(commit) && (peeked != Peeked::Refused || now - at < RETRY_AFTER)
        });
    }
}
