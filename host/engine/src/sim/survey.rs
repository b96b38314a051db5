//! The simulated cluster's answers to a survey. Each offset takes ten bytes on its leader's one disk.

use std::time::Duration;

use super::cluster::layout_of;
use super::{Question, Sim};
use crate::snapshot::{Broker, LogDirectory};
use crate::survey::{ClusterDescription, DirectoryUsage, Surveys, TopicUsage};
use crate::{BrokerId, Fault};

const CAPACITY: u64 = 1_000_000;

impl Surveys for Sim {
    fn use_brokers(&self, _: &[Broker]) {}

    async fn describe_cluster(&self, broker: BrokerId, within: Duration) -> Result<ClusterDescription, Fault> {
        let world = self.receive(Question::Cluster(broker), Some(broker), within)?;
        let fenced = world.fenced.iter().copied().map(layout_of).collect();
        Ok(ClusterDescription { version: Some(world.version.unwrap_or("4.2").into()), fenced })
    }

    async fn controller(&self, broker: BrokerId, within: Duration) -> Result<Option<BrokerId>, Fault> {
        Ok(self.receive(Question::Controller(broker), Some(broker), within)?.brokers.first().copied())
    }

    async fn directories(&self, broker: BrokerId, within: Duration) -> Result<Vec<DirectoryUsage>, Fault> {
        let world = self.receive(Question::Directories(broker), Some(broker), within)?;
        let here = world.topics.iter().flat_map(|(topic, (_, logs))| {
            let logs = logs.iter().filter(|log| log.leader == Some(broker));
            logs.map(|log| TopicUsage { topic: topic.as_str().into(), bytes: 10 * (log.end - log.start), replicas: 1 })
        });
        let topics: Vec<_> = here.collect();
        let size = topics.iter().map(|it| it.bytes).sum();
        let directory = LogDirectory {
            path: "/data".into(),
            size_bytes: Some(size),
            free_bytes: Some(CAPACITY.saturating_sub(size)),
            capacity_bytes: Some(CAPACITY),
        };
        Ok(vec![DirectoryUsage { directory, topics }])
    }

    async fn retention_ms(&self, broker: BrokerId, within: Duration) -> Result<i64, Fault> {
        self.receive(Question::Retention(broker), Some(broker), within).map(|_| 3_600_000)
    }
}
