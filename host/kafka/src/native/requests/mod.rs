//! Builds each Kafka request, and converts its response to the engine's types.

pub mod cluster_acl_gate;
pub mod controller;
pub mod describe_cluster;
pub mod describe_configs;
pub mod describe_groups;
pub mod describe_log_dirs;
pub mod fetch;
pub mod find_coordinator;
mod limits;
pub mod list_groups;
pub mod list_offsets;
pub mod metadata;
pub mod offset_fetch;
pub mod share_offsets;
pub mod transactions;
