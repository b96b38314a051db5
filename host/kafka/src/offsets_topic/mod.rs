//! Follows `__consumer_offsets`, and gives the cycle its commits from there instead of from OffsetFetch requests.

mod end_offsets;
mod follower;
mod following_client;
mod group_descriptions;
mod partition_progress;
mod reader;
mod state;
mod stop_reason;

pub use self::follower::Follower;
pub use self::following_client::FollowingClient;
