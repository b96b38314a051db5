//! Tells autoscalers how much a group has left to read, and how many consumers that takes.

mod scaling_snapshot;
mod subscription_load;
mod throughput;

pub use self::scaling_snapshot::{ResetPolicy, ScalingError, ScalingFigures, ScalingMemory, ScalingSnapshot};
