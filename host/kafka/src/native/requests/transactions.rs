//! Finds an open transaction's producer with DescribeProducers, and its transactional id with ListTransactions.

use kafka_protocol::messages::describe_producers_request::TopicRequest;
use kafka_protocol::messages::{DescribeProducersRequest, ListTransactionsRequest, ProducerId, TopicName};
use lagline_engine::Name;
use lagline_engine::collect::PartitionRef;
use lagline_engine::model::KafkaError;

use crate::errors;
use crate::native::connection::{Connection, Responded};
use crate::native::wire::{to_name, to_str_bytes};

/// Returns the id of the producer whose transaction begins at `first_offset`. Brokers before version 2.8 cannot tell.
pub async fn find_producer(
    connection: &Connection,
    partition: PartitionRef<'_>,
    first_offset: u64,
) -> Responded<Option<i64>> {
    if connection.version::<DescribeProducersRequest>().is_err() {
        return Ok(Ok(None));
    }
    let topic = TopicRequest::default()
        .with_name(TopicName(to_str_bytes(partition.topic)))
        .with_partition_indexes(vec![partition.number]);
    let response = connection.send(DescribeProducersRequest::default().with_topics(vec![topic])).await?;
    let Some(described) = response.topics.iter().flat_map(|topic| &topic.partitions).next() else {
        return Ok(Ok(None));
    };
    let mut producers = described.active_producers.iter();
    let producer = producers.find(|producer| producer.current_txn_start_offset.try_into() == Ok(first_offset));
    Ok(errors::check(described.error_code).map(|()| producer.map(|producer| producer.producer_id.0)))
}

/// Returns `None` if another broker coordinates the producer, or the principal may not describe its transactional id.
pub async fn find_transactional_id(connection: &Connection, producer_id: i64) -> Result<Option<Name>, KafkaError> {
    if connection.version::<ListTransactionsRequest>().is_err() {
        return Ok(None);
    }
    let request = ListTransactionsRequest::default().with_producer_id_filters(vec![ProducerId(producer_id)]);
    let response = connection.send(request).await?;
    let state = response.transaction_states.iter().find(|state| state.producer_id.0 == producer_id);
    Ok(state.map(|state| to_name(&state.transactional_id)))
}
