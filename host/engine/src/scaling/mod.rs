//! Tells autoscalers how much a group has left to read, and how many consumers that takes. `docs/autoscaling.md` has the
//! rules.
//!
//! Each cycle makes a [`ScalingSnapshot`], in which every group has a *watch* that learns about its consumers. A request
//! turns the group's part of that snapshot into a *situation*, and the situation into a [`Recommendation`].

mod busy_members;
mod consumer_watch;
mod group_loader;
mod load_model;
mod membership_hold;
mod queries;
mod recommend;
mod request;
mod saved_state;
mod scaling_snapshot;
mod situation;
mod subscription_load;
mod throughput;
mod topic_load;

pub use self::queries::{ScalingError, ScalingFigures};
pub use self::recommend::{LeftOut, Reason, Recommendation};
pub use self::request::{ResetPolicy, ScalingRequest};
pub use self::saved_state::ScalingMemory;
pub use self::scaling_snapshot::ScalingSnapshot;
