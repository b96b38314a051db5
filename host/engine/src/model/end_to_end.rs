//! What the end-to-end probe observes, and the totals for each broker that go into a snapshot.

use std::collections::BTreeMap;
use std::time::Duration;

use super::ids::{BrokerId, Name};
use super::rows::{Broker, RoundTrips};

/// The failure reason for a commit that got no response in time.
pub const TIMED_OUT: &str = "TIMED_OUT";

/// A partition of the probe's topic, and the broker that leads it.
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
    /// The message was not written, for a reason that says nothing about the broker, such as a missing ACL.
    Withdrawn(Route),
    /// The round trip has no time if the reader was still connecting.
    Received(Route, Option<Duration>),
    Lost(Route),
    Committed(BrokerId, Duration),
    /// The reason is the name of a Kafka error, so it comes from a closed set.
    CommitFailed(BrokerId, Name),
}

/// How long each step may take. A later result counts as a failure or a loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeouts {
    /// The timeout of a write or a commit.
    pub response: Duration,
    pub round_trip: Duration,
}

/// The probe's totals since lagline started, for each broker that the probe has ever written to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BrokerTotals(BTreeMap<BrokerId, RoundTrips>);

impl BrokerTotals {
    pub fn add(&mut self, observation: &Observation) {
        match *observation {
            Observation::Sent(route) | Observation::Written(route, _) | Observation::Withdrawn(route) => {
                self.0.entry(route.broker).or_default();
            }
            Observation::WriteFailed(route) => {
                let totals = self.0.entry(route.broker).or_default();
                totals.failed += 1;
                totals.last_seconds = None;
            }
            Observation::Received(route, time) => {
                let totals = self.0.entry(route.broker).or_default();
                totals.received += 1;
                totals.last_seconds = time.map(|time| time.as_secs_f32());
            }
            Observation::Lost(route) => {
                let totals = self.0.entry(route.broker).or_default();
                totals.lost += 1;
                totals.last_seconds = None;
            }
            Observation::Committed(..) | Observation::CommitFailed(..) => {}
        }
    }

    /// Copies each broker's totals into its row.
    pub fn fill(&self, brokers: &mut [Broker]) {
        for broker in brokers {
            if let Some(&totals) = self.0.get(&broker.id) {
                broker.round_trips = Some(totals);
            }
        }
    }
}
