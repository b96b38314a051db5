//! Decides when each cycle runs, and runs it against Kafka with the background requests beside it.

mod cycle_loop;
mod cycle_timer;
mod error_text;
mod hints;
mod kafka_threads;
mod requested_topics;
#[cfg(test)]
mod tests;
mod worker;

pub use self::cycle_loop::Scheduler;
pub use self::error_text::{
    describe_broker_error, describe_cycle_error, describe_denied_groups, describe_read_error,
    describe_record_read_error, log_client_warnings,
};
pub use self::hints::Hints;
pub use self::kafka_threads::{Meters, SchedulerSettings, start};
