//! Tests the decoders on valid and corrupt responses. A count that got past the schema check would make the decoder
//! reserve gigabytes, which aborts these tests.

use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use fastrand::Rng;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Encodable, StrBytes};
use lagline_engine::model::Leader;
use lagline_formats::list_offsets::PartitionOffset;

use super::api::DecodeError;
use super::library_apis::LibraryApi;
use super::*;

/// 2^31 - 1 as a plain and as a compact count.
const HUGE_COUNTS: [&[u8]; 2] = [&[0x7f, 0xff, 0xff, 0xff], &[0xff, 0xff, 0xff, 0xff, 0x07]];

fn text() -> StrBytes {
    StrBytes::from_static_str("text")
}

/// Calls `decode` with the bytes truncated at every length, with a huge count at every position, and changed at random.
fn check_corruptions(valid: &[u8], decode: impl Fn(Bytes) -> bool) {
    assert!(decode(Bytes::copy_from_slice(valid)));
    for index in 0..valid.len() {
        assert!(!decode(Bytes::copy_from_slice(&valid[..index])), "accepted the first {index} bytes");
        for (count, replaced) in HUGE_COUNTS.into_iter().zip([4, 1]) {
            decode([&valid[..index], count, valid.get(index + replaced..).unwrap_or_default()].concat().into());
        }
    }
    let mut rng = Rng::with_seed(valid.len() as u64);
    for _ in 0..200 {
        let mut bytes = valid.to_vec();
        for _ in 0..rng.u8(1..6) {
            bytes[rng.usize(..valid.len())] = rng.u8(..);
        }
        decode(bytes.into());
    }
}

/// Checks a response schema. `sample` must have items in every array of its version.
fn check<R: LibraryApi<Response: Encodable>>(sample: impl Fn(i16) -> <R as LibraryApi>::Response) {
    for version in R::SUPPORTED_VERSIONS {
        let header_version = R::response_header_version(version);
        let mut frame = BytesMut::new();
        ResponseHeader::default().with_correlation_id(7).encode(&mut frame, header_version).unwrap();
        let body_start = frame.len();
        sample(version).encode(&mut frame, version).unwrap();

        let size = schema::message_size(&frame[body_start..], R::RESPONSE, version, header_version >= 1);
        assert_eq!(size, Some(frame.len() - body_start), "{} v{version}", <R as LibraryApi>::NAME);
        assert!(matches!(
            decode_response::<R>(frame.clone().freeze(), version, 8),
            Err(DecodeError::WrongCorrelationId)
        ));
        check_corruptions(&frame, |bytes| decode_response::<R>(bytes, version, 7).is_ok());
    }
}

/// Encodes `sample` with `kafka-protocol`, and decodes it with lagline's own decoder.
fn decoded<R: Api>(sample: &impl Encodable, version: i16) -> R::Response {
    let mut body = BytesMut::new();
    sample.encode(&mut body, version).unwrap();
    check_corruptions(&body, |bytes| R::decode_body(bytes, version).is_ok());
    R::decode_body(body.freeze(), version).unwrap()
}

#[test]
fn metadata() {
    use metadata_response::*;
    let nodes = |ids: &[i32]| Vec::from_iter(ids.iter().copied().map(BrokerId));
    for version in Metadata::VERSIONS {
        let partitions = [(0, 1), (1, 2), (2, -1)].map(|(number, leader)| {
            MetadataResponsePartition::default()
                .with_partition_index(number)
                .with_leader_id(BrokerId(leader))
                .with_leader_epoch(9)
                .with_replica_nodes(nodes(&[1, 2, 3]))
                .with_isr_nodes(nodes(&[1, 2]))
                .with_offline_replicas(nodes(&[3]))
        });
        let topic = MetadataResponseTopic::default()
            .with_error_code(5)
            .with_name(Some(text().into()))
            .with_topic_id("00000000-0000-0000-0000-000000000107".parse().unwrap())
            .with_is_internal(true)
            .with_topic_authorized_operations(if version >= 8 { 264 } else { i32::MIN })
            .with_partitions(partitions.into())
            .with_unknown_tagged_field(9, Bytes::from_static(b"tagged"));
        let broker = MetadataResponseBroker::default().with_node_id(BrokerId(4)).with_host(text()).with_port(90);
        let sample = MetadataResponse::default()
            .with_brokers(vec![broker.clone().with_rack(Some(text())), broker])
            .with_cluster_id(Some(text()))
            .with_controller_id(BrokerId(6))
            .with_topics(vec![topic.clone().with_name(None), topic.clone(), topic])
            .with_error_code(129);

        let response = decoded::<Metadata>(&sample, version);
        let since = |first, value: i32, before| if version >= first { value } else { before };
        assert_eq!((response.cluster_id.as_deref(), response.controller), (Some("text"), 6));
        assert_eq!(i32::from(response.error_code), since(13, 129, 0));
        let brokers = Vec::from_iter(
            response.brokers.iter().map(|broker| (broker.id, &*broker.host, broker.port, broker.rack.as_deref())),
        );
        assert_eq!(brokers, [(4, "text", 90, Some("text")), (4, "text", 90, None)]);
        let [_, (topic, 5)] = &response.topics[..] else { panic!("{response:?}") };
        assert_eq!((&*topic.name, topic.id, topic.internal), ("text", since(10, 0x107, 0) as u128, true));
        assert_eq!(response.topic_operations, vec![("text".into(), 264); since(8, 2, 0) as usize]);
        let leader = |broker, preferred| Some(Leader { broker, epoch: since(7, 9, -1), preferred });
        let partitions = Vec::from_iter(
            topic
                .partitions
                .iter()
                .map(|partition| (partition.number, partition.leader, partition.replicas, partition.in_sync)),
        );
        assert_eq!(partitions, [(0, leader(1, true), 3, 2), (1, leader(2, false), 3, 2), (2, None, 3, 2)]);
    }
}

#[test]
fn list_offsets() {
    use list_offsets_response::*;
    let found = PartitionOffset { number: 3, error_code: 6, timestamp: 1 << 40, offset: 1 << 50 };
    let partition = ListOffsetsPartitionResponse::default()
        .with_partition_index(found.number)
        .with_error_code(found.error_code)
        .with_timestamp(found.timestamp)
        .with_offset(found.offset);
    let topic = ListOffsetsTopicResponse::default().with_name(text().into()).with_partitions(vec![partition; 2]);
    for version in ListOffsets::VERSIONS {
        let topics =
            decoded::<ListOffsets>(&ListOffsetsResponse::default().with_topics(vec![topic.clone(); 2]), version);
        assert_eq!(
            Vec::from_iter(topics.iter().map(|topic| (&*topic.name, &topic.partitions[..]))),
            [("text", &[found; 2][..]); 2]
        );
    }
}

#[test]
fn offset_fetch() {
    use offset_fetch_response::*;
    // The batched and the single response have the same fields in different types.
    macro_rules! topics {
        ($topic:ident, $partition:ident) => {{
            let partitions = [(0, 1 << 50, 0), (1, -1, 0), (2, 7, 88)].map(|(number, offset, error_code)| {
                let partition = $partition::default().with_partition_index(number).with_committed_offset(offset);
                partition.with_error_code(error_code).with_metadata((number == 0).then(text))
            });
            vec![$topic::default().with_name(text().into()).with_partitions(partitions.into()); 2]
        }};
    }
    let single = OffsetFetchResponse::default()
        .with_topics(topics!(OffsetFetchResponseTopic, OffsetFetchResponsePartition))
        .with_error_code(16);
    let group = OffsetFetchResponseGroup::default()
        .with_group_id(text().into())
        .with_topics(topics!(OffsetFetchResponseTopics, OffsetFetchResponsePartitions))
        .with_error_code(16);
    let batched = OffsetFetchResponse::default().with_groups(vec![group; 2]);
    for version in OffsetFetch::VERSIONS {
        let (sample, ids) = if version < 8 { (&single, &[None][..]) } else { (&batched, &[Some("text"); 2][..]) };
        let groups = decoded::<OffsetFetch>(sample, version);
        assert_eq!(Vec::from_iter(groups.iter().map(|group| group.id.as_deref())), ids);
        assert!(groups.iter().all(|group| group.error_code == 16 && group.topics.len() == 2));
        for topic in groups.iter().flat_map(|group| &group.topics) {
            let commits = Vec::from_iter(topic.partitions.iter().map(|commit| (commit.number, commit.offset())));
            assert_eq!((&*topic.topic, &commits[..]), ("text", &[(0, Some(1 << 50)), (1, Some(-1)), (2, None)][..]));
        }
    }
}

#[test]
fn the_throttle_time_is_read_from_each_version_that_has_one() {
    fn check<R: Api>(response: impl Encodable, first_version: i16) {
        for version in R::VERSIONS {
            let mut frame = BytesMut::new();
            ResponseHeader::default().encode(&mut frame, R::response_header_version(version)).unwrap();
            response.encode(&mut frame, version).unwrap();
            let expected = (version >= first_version).then_some(Duration::from_millis(250));
            assert_eq!(throttle_time::<R>(frame.freeze(), version), expected, "{} v{version}", R::NAME);
        }
    }
    check::<Metadata>(MetadataResponse::default().with_throttle_time_ms(250), 3);
    check::<ListOffsets>(ListOffsetsResponse::default().with_throttle_time_ms(250), 2);
    check::<OffsetFetch>(OffsetFetchResponse::default().with_throttle_time_ms(250), 3);
    check::<ListGroupsRequest>(ListGroupsResponse::default().with_throttle_time_ms(250), 1);
    check::<ApiVersionsRequest>(ApiVersionsResponse::default().with_throttle_time_ms(250), 1);
}

#[test]
fn api_versions() {
    check::<ApiVersionsRequest>(|_| ApiVersionsResponse::default().with_api_keys(vec![Default::default(); 2]));
}

#[test]
fn transactions() {
    use describe_producers_response::{PartitionResponse, TopicResponse};
    let partition = PartitionResponse::default()
        .with_error_message(Some(text()))
        .with_active_producers(vec![Default::default(); 2]);
    let topic = TopicResponse::default().with_name(text().into()).with_partitions(vec![partition; 2]);
    check::<DescribeProducersRequest>(|_| DescribeProducersResponse::default().with_topics(vec![topic.clone(); 2]));

    let state = list_transactions_response::TransactionState::default().with_transactional_id(text().into());
    let response = ListTransactionsResponse::default().with_unknown_state_filters(vec![text(); 2]);
    check::<ListTransactionsRequest>(|_| response.clone().with_transaction_states(vec![state.clone(); 2]));
}

#[test]
fn sasl() {
    check::<SaslHandshakeRequest>(|_| SaslHandshakeResponse::default().with_mechanisms(vec![text(); 2]));
    check::<SaslAuthenticateRequest>(|_| SaslAuthenticateResponse::default().with_auth_bytes(text().into_bytes()));
}

#[test]
fn describe_cluster() {
    let broker = describe_cluster_response::DescribeClusterBroker::default().with_host(text());
    let broker = broker.with_unknown_tagged_field(9, Bytes::from_static(b"tagged"));
    check::<DescribeClusterRequest>(|_| {
        DescribeClusterResponse::default().with_cluster_id(text()).with_brokers(vec![broker.clone(); 2])
    });
}

#[test]
fn list_groups() {
    let group = list_groups_response::ListedGroup::default().with_group_id(text().into()).with_group_state(text());
    check::<ListGroupsRequest>(|_| ListGroupsResponse::default().with_groups(vec![group.clone(); 2]));
}

#[test]
fn describe_groups() {
    use describe_groups_response::*;
    let member = DescribedGroupMember::default().with_member_id(text()).with_member_assignment(text().into_bytes());
    let group = DescribedGroup::default().with_group_id(text().into()).with_members(vec![member; 2]);
    check::<DescribeGroupsRequest>(|_| DescribeGroupsResponse::default().with_groups(vec![group.clone(); 2]));
}

#[test]
fn consumer_group_describe() {
    use consumer_group_describe_response::*;
    let topic = TopicPartitions::default().with_topic_name(text().into()).with_partitions(vec![1, 2]);
    let assignment = Assignment::default().with_topic_partitions(vec![topic; 2]);
    let member = Member::default()
        .with_subscribed_topic_names(vec![text().into(); 2])
        .with_assignment(assignment.clone())
        .with_target_assignment(assignment);
    let group = DescribedGroup::default().with_group_id(text().into()).with_members(vec![member; 2]);
    check::<ConsumerGroupDescribeRequest>(|_| {
        ConsumerGroupDescribeResponse::default().with_groups(vec![group.clone()])
    });
}

#[test]
fn share_group_describe() {
    use share_group_describe_response::*;
    let topic = TopicPartitions::default().with_topic_name(text().into()).with_partitions(vec![1, 2]);
    let member = Member::default()
        .with_subscribed_topic_names(vec![text().into(); 2])
        .with_assignment(Assignment::default().with_topic_partitions(vec![topic; 2]));
    let group = DescribedGroup::default().with_group_id(text().into()).with_members(vec![member; 2]);
    check::<ShareGroupDescribeRequest>(|_| ShareGroupDescribeResponse::default().with_groups(vec![group.clone()]));
}

#[test]
fn describe_log_dirs() {
    use describe_log_dirs_response::*;
    let topic = DescribeLogDirsTopic::default().with_name(text().into()).with_partitions(vec![Default::default(); 2]);
    let result = DescribeLogDirsResult::default().with_log_dir(text()).with_topics(vec![topic; 2]);
    check::<DescribeLogDirsRequest>(|_| DescribeLogDirsResponse::default().with_results(vec![result.clone(); 2]));
}

#[test]
fn describe_quorum() {
    use describe_quorum_response::*;
    let replicas = vec![ReplicaState::default(); 2];
    let partition = PartitionData::default().with_current_voters(replicas.clone()).with_observers(replicas);
    let topic = TopicData::default().with_topic_name(text().into()).with_partitions(vec![partition; 2]);
    check::<DescribeQuorumRequest>(|_| DescribeQuorumResponse::default().with_topics(vec![topic.clone(); 2]));
}

#[test]
fn find_coordinator() {
    let found = find_coordinator_response::Coordinator::default().with_key(text()).with_host(text());
    check::<FindCoordinatorRequest>(|version| match version {
        ..4 => FindCoordinatorResponse::default().with_host(text()),
        4.. => FindCoordinatorResponse::default().with_coordinators(vec![found.clone(); 2]),
    });
}

#[test]
fn describe_configs() {
    use describe_configs_response::*;
    let config = DescribeConfigsResourceResult::default().with_name(text()).with_synonyms(vec![Default::default(); 2]);
    let result = DescribeConfigsResult::default().with_resource_name(text()).with_configs(vec![config; 2]);
    check::<DescribeConfigsRequest>(|_| DescribeConfigsResponse::default().with_results(vec![result.clone(); 2]));
}

#[test]
fn assignment() {
    let topic =
        consumer_protocol_assignment::TopicPartition::default().with_topic(text().into()).with_partitions(vec![3, 4]);
    let valid = ConsumerProtocolAssignment::default().with_assigned_partitions(vec![topic; 2]);
    for version in [0, 3, 99] {
        let mut bytes = BytesMut::new();
        bytes.put_i16(version);
        valid.encode(&mut bytes, version.min(3)).unwrap();
        assert_eq!(decode_assignment(bytes.clone().freeze()).unwrap(), valid);
        check_corruptions(&bytes, |bytes| decode_assignment(bytes).is_ok());
    }
}
