//! Drills stage a trouble for a consumer group, and check the first cause that lagline gives.
//!
//! A seed decides everything about a [`Drill`]. The same drill runs on the simulator and on real Kafka. The module
//! [`scaling`] drills the recommendations for autoscalers.

mod drill;
pub mod real;
pub mod scaling;
mod score;
pub mod simulated;

pub use self::drill::{Drill, Habit, Poison, Trouble};
pub use self::score::{FirstCause, Outcome, Score};
