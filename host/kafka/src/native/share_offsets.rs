//! DescribeShareGroupOffsets. To answer, a coordinator asks other brokers, and waits for those that are down.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use lagline_engine::cluster::{Batch, Commits, ListedGroup};
use lagline_engine::{BrokerId, FaultKind};

use super::connection::Connection;
use super::link::Link;
use super::wire::DescribeShareGroupOffsets;
use super::{GROUPS_PER_REQUEST, errors};
use crate::answers::Answers;

/// Of the time for a question, this one gets one part in so many.
const PARTS: u32 = 3;
/// A broker that took too long is not asked for so many times as long as it took.
const PAUSE_FACTOR: u32 = 20;

/// Keeps share groups from holding up the other groups' lag.
#[derive(Default)]
pub struct Patience {
    paused_until: RefCell<BTreeMap<BrokerId, Instant>>,
}

impl Patience {
    pub async fn read(
        &self,
        link: &Link,
        broker: BrokerId,
        groups: &[&ListedGroup],
        within: Duration,
    ) -> Batch<Commits> {
        let too_slow = || FaultKind::Refused.because("no answer in time (see --kafka.timeout): it is asked less often");
        let (began, within) = (Instant::now(), within / PARTS);
        self.paused_until.borrow_mut().retain(|_, until| *until > began);
        if self.paused_until.borrow().contains_key(&broker) {
            return Err(too_slow());
        }
        let answers = link.with(within, async |connection| read(connection, groups).await).await;
        if answers.is_err() && began.elapsed() >= within {
            self.paused_until.borrow_mut().insert(broker, Instant::now() + within * PAUSE_FACTOR);
            return Err(too_slow());
        }
        answers
    }
}

async fn read(connection: &mut Connection, groups: &[&ListedGroup]) -> Batch<Commits> {
    let version = connection.version::<DescribeShareGroupOffsets>();
    let version = version.map_err(|fault| fault.kind.because("only Kafka 4.2 and later can tell"))?;
    let mut answers = Answers::new(groups.iter().map(|group| &group.name));
    let names: Vec<_> = groups.iter().map(|group| &*group.name).collect();
    let requests = names.chunks(GROUPS_PER_REQUEST).map(DescribeShareGroupOffsets::new);
    let exchange = connection.exchange(version, requests, |_, groups| {
        for group in groups {
            answers.set(&group.id, errors::check(group.error_code).map(|()| Commits::from_iter(group.topics)));
        }
    });
    exchange.await?;
    answers.finish()
}
