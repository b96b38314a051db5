//! Limits on one request, which bound the size of its response. A longer list is split into pipelined requests.

pub const PARTITIONS_PER_REQUEST: usize = 20_000;
pub const GROUPS_PER_REQUEST: usize = 2_000;
pub const TOPICS_PER_REQUEST: usize = 2_000;
