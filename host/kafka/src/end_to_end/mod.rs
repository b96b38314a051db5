//! The end-to-end probe: produces to each broker, consumes the messages, and commits. lagline writes nothing else to
//! Kafka.

mod commit;
mod consume;
mod maintain_topic;
mod message_tracker;
mod payload;
mod probe;
mod produce;

use std::convert::Infallible;

use lagline_engine::model::end_to_end::Observation;

pub use self::probe::Plan;
use self::probe::Probe;
use crate::settings::Settings;

/// Runs the probe's four tasks, and calls `observe` with each thing that happens to a message or a commit.
pub async fn run(settings: &Settings, plan: Plan, observe: impl Fn(Observation) + Send + Sync + 'static) -> Infallible {
    let probe = Probe::new(settings, plan, Box::new(observe));
    tokio::select! {
        never = maintain_topic::run(&probe) => never,
        never = produce::run(&probe) => never,
        never = consume::run(&probe) => never,
        never = commit::run(&probe) => never,
    }
}
