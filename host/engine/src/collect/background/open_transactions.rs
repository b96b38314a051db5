//! Reads the last stable offsets of partitions on which a commit stands still, and finds the transactions that hold them.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;

use super::client::BackgroundClient;
use super::results::Results;
use super::stable_offset::StableOffsetRead;
use crate::collect::cluster_client::PartitionRef;
use crate::collect::error::ReadError;
use crate::model::{Broker, BrokerId};

/// The most transactions that one plan describes. The rest wait for later cycles.
const MAX_TRANSACTIONS: usize = 16;

/// `reads` must be ordered by topic name, and then by partition.
pub(super) async fn read_stable_offsets(
    client: &impl BackgroundClient,
    reads: Vec<StableOffsetRead>,
    brokers: &[Broker],
    timeout: Duration,
    results: &mut Results,
) {
    let mut by_leader = BTreeMap::<BrokerId, Vec<StableOffsetRead>>::new();
    for read in reads {
        by_leader.entry(read.leader.broker).or_default().push(read);
    }
    let requests = by_leader.iter().map(async |(&leader, reads)| {
        let partitions = Vec::from_iter(reads.iter().map(partition_of));
        client.last_stable_offsets(leader, &partitions, timeout).await
    });
    let responses = join_all(requests).await;

    let responding = Vec::from_iter(brokers.iter().filter(|broker| broker.responding).map(|broker| broker.id));
    let mut transactions_left = MAX_TRANSACTIONS;
    for ((broker, reads), response) in by_leader.into_iter().zip(responses) {
        let offsets = response.unwrap_or_else(|error| {
            results.errors.push(ReadError { broker, subject: "last stable offsets", error });
            Vec::new()
        });
        for (index, mut read) in reads.into_iter().enumerate() {
            let offset = offsets.get(index).and_then(|result| result.as_ref().ok()).copied();
            let mut found = read.earlier.take().filter(|earlier| earlier.offset == offset).unwrap_or_default();
            found.offset = offset;
            found.is_held = offset.is_some_and(|offset| offset < read.end);
            if let Some(offset) = offset
                && found.blocks(read.oldest_unread)
                && !found.is_described
                && transactions_left > 0
            {
                found.is_described = true;
                transactions_left -= 1;
                match client.open_transaction(broker, partition_of(&read), offset, &responding, timeout).await {
                    Ok(transaction) => found.transaction = transaction,
                    Err(error) => {
                        // Each further request might wait for the timeout too.
                        transactions_left = 0;
                        results.errors.push(ReadError { broker, subject: "an open transaction", error });
                    }
                }
            }
            results.stable_offsets.push((read.topic, read.number, found));
        }
    }
}

fn partition_of(read: &StableOffsetRead) -> PartitionRef<'_> {
    PartitionRef { topic: &read.topic, number: read.number, leader_epoch: read.leader.epoch }
}
