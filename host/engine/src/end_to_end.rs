//! What the end-to-end probe observes, and its sums.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::snapshot::{Broker, RoundTrips};
use crate::{BrokerId, Name};

/// The reason for a commit that got no answer in time.
pub const TIMED_OUT: &str = "TIMED_OUT";
/// The first bucket's upper bound. Each further one doubles it.
const FIRST_BOUND: Duration = Duration::from_micros(1_250);

/// A partition of the probe's topic, and the broker that answers for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Route {
    pub broker: BrokerId,
    pub partition: i32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observation {
    Sent(Route),
    Written(Route, Duration),
    WriteFailed(Route),
    /// It was not written for a reason that says nothing of the broker, such as a missing right.
    Withdrawn(Route),
    /// Without a time while the reader was still connecting.
    Received(Route, Option<Duration>),
    Lost(Route),
    Committed(BrokerId, Duration),
    /// The reason is out of a closed set: an error's name.
    CommitFailed(BrokerId, Name),
}

/// What is allowed for each step. Later is a failure, or a loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeouts {
    /// For a write or a commit.
    pub answer: Duration,
    pub round_trip: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Histogram {
    /// For each of the bounds, how many were at most that.
    pub buckets: Vec<u64>,
    pub count: u64,
    pub sum: Duration,
}

impl Histogram {
    /// The last is the first to reach `limit`.
    pub fn bounds(limit: Duration) -> impl Iterator<Item = Duration> {
        std::iter::successors(Some(FIRST_BOUND), move |&bound| (bound < limit).then(|| bound * 2))
    }

    fn up_to(limit: Duration) -> Self {
        Self { buckets: Self::bounds(limit).map(|_| 0).collect(), count: 0, sum: Duration::ZERO }
    }

    fn observe(&mut self, time: Duration) {
        let buckets = self.buckets.iter_mut().zip(Self::bounds(Duration::MAX));
        buckets.filter(|&(_, bound)| time <= bound).for_each(|(count, _)| *count += 1);
        (self.count, self.sum) = (self.count + 1, self.sum + time);
    }

    /// Both must have the same bounds.
    pub fn add(&mut self, other: &Self) {
        self.buckets.iter_mut().zip(&other.buckets).for_each(|(count, more)| *count += more);
        (self.count, self.sum) = (self.count + other.count, self.sum + other.sum);
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Messages {
    pub in_flight: u64,
    pub failed: u64,
    pub received: u64,
    pub lost: u64,
    pub writes: Histogram,
    pub round_trips: Histogram,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Commits {
    pub failures_by_reason: BTreeMap<Name, u64>,
    pub times: Histogram,
}

/// Since lagline started. There is an entry for each route and coordinator that was ever tried.
#[derive(Clone, Debug, PartialEq)]
pub struct Figures {
    pub timeouts: Timeouts,
    pub messages: BTreeMap<Route, Messages>,
    pub commits: BTreeMap<BrokerId, Commits>,
    /// `None` after a failure or a loss.
    last_round_trips: BTreeMap<BrokerId, Option<Duration>>,
}

impl Figures {
    pub fn new(timeouts: Timeouts) -> Self {
        Self { timeouts, messages: BTreeMap::new(), commits: BTreeMap::new(), last_round_trips: BTreeMap::new() }
    }

    pub fn add(&mut self, observation: &Observation) {
        use Observation::*;
        match *observation {
            Sent(route) => self.on(route).in_flight += 1,
            Written(route, time) => self.answered(route).writes.observe(time),
            WriteFailed(route) => self.answered(route).failed += 1,
            Withdrawn(route) => _ = self.answered(route),
            Received(route, time) => {
                self.on(route).received += 1;
                time.into_iter().for_each(|time| self.on(route).round_trips.observe(time));
            }
            Lost(route) => self.on(route).lost += 1,
            Committed(broker, time) => self.at(broker).times.observe(time),
            CommitFailed(broker, ref why) => *self.at(broker).failures_by_reason.entry(why.clone()).or_default() += 1,
        }
        match *observation {
            Received(route, time) => _ = self.last_round_trips.insert(route.broker, time),
            WriteFailed(route) | Lost(route) => _ = self.last_round_trips.insert(route.broker, None),
            _ => {}
        }
    }

    fn on(&mut self, route: Route) -> &mut Messages {
        let Timeouts { answer, round_trip } = self.timeouts;
        self.messages.entry(route).or_insert_with(|| Messages {
            in_flight: 0,
            failed: 0,
            received: 0,
            lost: 0,
            writes: Histogram::up_to(answer),
            round_trips: Histogram::up_to(round_trip),
        })
    }

    fn answered(&mut self, route: Route) -> &mut Messages {
        let messages = self.on(route);
        messages.in_flight = messages.in_flight.saturating_sub(1);
        messages
    }

    fn at(&mut self, coordinator: BrokerId) -> &mut Commits {
        let new = || Commits { failures_by_reason: BTreeMap::new(), times: Histogram::up_to(self.timeouts.answer) };
        self.commits.entry(coordinator).or_insert_with(new)
    }

    pub fn fill(&self, brokers: &mut [Broker]) {
        for (route, messages) in &self.messages {
            let Some(broker) = brokers.iter_mut().find(|broker| broker.id == route.broker) else { continue };
            let sums = broker.round_trips.get_or_insert_with(RoundTrips::default);
            sums.failed += messages.failed;
            sums.received += messages.received;
            sums.lost += messages.lost;
            sums.last_seconds = self.last_round_trips.get(&route.broker).and_then(|&time| Some(time?.as_secs_f32()));
        }
    }
}
