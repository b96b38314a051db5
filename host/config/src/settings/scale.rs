//! The settings of the API's routes for autoscalers.

use std::time::Duration;

use clap::{ArgAction, Args};

use crate::values;

#[derive(Args)]
pub struct Scale {
    /// Serve /api/v1/scale and /api/v1/drain for autoscalers. These routes use Kafka's own names, whatever the plugins hide
    #[arg(id = "scale.enabled", long = "scale.enabled", value_name = "BOOL", default_value = "true")]
    #[arg(action = ArgAction::Set, value_parser = values::boolean)]
    enabled: bool,
    /// The time in which the number of replicas that /api/v1/scale recommends should consume the lag
    #[arg(long = "scale.drain-time", value_name = "DURATION", default_value = "5m", value_parser = values::duration)]
    drain_time: Duration,
}

impl Scale {
    /// Returns `None` if the routes are off.
    pub fn drain_time(&self) -> Option<Duration> {
        if self.enabled { Some(self.drain_time) } else { None }
    }
}
