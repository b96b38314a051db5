//! The APIs that `kafka-protocol` encodes and decodes, with the versions that the client supports and the schema of
//! each response.

use std::ops::RangeInclusive;

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion};

use super::api::{Api, DecodeError};
use super::schema::FieldType::{ByteArray, Fixed, Int32s, Str, Strs, Struct, Structs};
use super::schema::{self, Field, FieldType, Schema, always, between, since};

/// `kafka-protocol` has its own `Request` trait only if its broker side is compiled too.
pub trait LibraryApi: Encodable + HeaderVersion {
    type Response: Decodable + HeaderVersion + Default;
    const API_KEY: ApiKey;
    const NAME: &str;
    const SUPPORTED_VERSIONS: RangeInclusive<i16>;
    /// The response's schema, which must be right for every supported version.
    const RESPONSE: Schema;
}

impl<R: LibraryApi> Api for R {
    const KEY: i16 = R::API_KEY as i16;
    const NAME: &str = <R as LibraryApi>::NAME;
    const VERSIONS: RangeInclusive<i16> = R::SUPPORTED_VERSIONS;
    type Response = <R as LibraryApi>::Response;

    fn request_header_version(version: i16) -> i16 {
        R::header_version(version)
    }

    fn response_header_version(version: i16) -> i16 {
        <R as LibraryApi>::Response::header_version(version)
    }

    fn response_starts_with_throttle_time(version: i16) -> bool {
        schema::starts_with_throttle_time(R::RESPONSE, version)
    }

    fn encode_body(&self, buffer: &mut BytesMut, version: i16) -> Result<(), String> {
        self.encode(buffer, version).map_err(|error| error.to_string())
    }

    fn decode_body(mut body: Bytes, version: i16) -> Result<<R as LibraryApi>::Response, DecodeError> {
        let is_flexible = Self::response_header_version(version) >= 1;
        schema::message_size(&body, R::RESPONSE, version, is_flexible).ok_or(DecodeError::Truncated)?;
        Decodable::decode(&mut body, version).map_err(DecodeError::invalid)
    }
}

/// An 8-bit integer or a boolean.
const INT8: FieldType = Fixed(1);
const ERROR_CODE: FieldType = Fixed(2);
const INT32: FieldType = Fixed(4);
const INT64: FieldType = Fixed(8);
const UUID: FieldType = Fixed(16);
const THROTTLE_TIME: FieldType = FieldType::ThrottleTime;
const MEMBER_ASSIGNMENT: FieldType = Struct(&[always(Structs(&[always(UUID), always(Str), always(Int32s)]))]);

pub const CONSUMER_PROTOCOL_ASSIGNMENT: Schema = &[always(Structs(&[always(Str), always(Int32s)])), always(ByteArray)];

impl LibraryApi for ApiVersionsRequest {
    type Response = ApiVersionsResponse;
    const API_KEY: ApiKey = ApiKey::ApiVersions;
    const NAME: &str = "ApiVersions";
    // Every broker accepts version 0, whose response has all that the client needs.
    const SUPPORTED_VERSIONS: RangeInclusive<i16> = 0..=0;
    const RESPONSE: Schema = &[always(ERROR_CODE), always(Structs(&[always(Fixed(6))]))];
}

impl LibraryApi for DescribeClusterRequest {
    type Response = DescribeClusterResponse;
    const API_KEY: ApiKey = ApiKey::DescribeCluster;
    const NAME: &str = "DescribeCluster";
    const SUPPORTED_VERSIONS: RangeInclusive<i16> = 0..=2;
    const RESPONSE: Schema = {
        const BROKER: Schema = &[always(INT32), always(Str), always(INT32), always(Str), since(2, INT8)];
        &[
            always(THROTTLE_TIME),
            always(ERROR_CODE),
            always(Str),
            since(1, INT8),
            always(Str),
            always(INT32),
            always(Structs(BROKER)),
            always(INT32),
        ]
    };
}

impl LibraryApi for ListGroupsRequest {
    type Response = ListGroupsResponse;
    const API_KEY: ApiKey = ApiKey::ListGroups;
    const NAME: &str = "ListGroups";
    const SUPPORTED_VERSIONS: RangeInclusive<i16> = 0..=5;
    const RESPONSE: Schema = &[
        since(1, THROTTLE_TIME),
        always(ERROR_CODE),
        always(Structs(&[always(Str), always(Str), since(4, Str), since(5, Str)])),
    ];
}

impl LibraryApi for DescribeGroupsRequest {
    type Response = DescribeGroupsResponse;
    const API_KEY: ApiKey = ApiKey::DescribeGroups;
    const NAME: &str = "DescribeGroups";
    const SUPPORTED_VERSIONS: RangeInclusive<i16> = 0..=6;
    const RESPONSE: Schema = {
        const MEMBER: Schema =
            &[always(Str), since(4, Str), always(Str), always(Str), always(ByteArray), always(ByteArray)];
        const GROUP: Schema = &[
            always(ERROR_CODE),
            since(6, Str),
            always(Str),
            always(Str),
            always(Str),
            always(Str),
            always(Structs(MEMBER)),
            since(3, INT32),
        ];
        &[since(1, THROTTLE_TIME), always(Structs(GROUP))]
    };
}

impl LibraryApi for ConsumerGroupDescribeRequest {
    type Response = ConsumerGroupDescribeResponse;
    const API_KEY: ApiKey = ApiKey::ConsumerGroupDescribe;
    const NAME: &str = "ConsumerGroupDescribe";
    const SUPPORTED_VERSIONS: RangeInclusive<i16> = 0..=1;
    const RESPONSE: Schema = {
        const MEMBER: Schema = &[
            always(Str),
            always(Str),
            always(Str),
            always(INT32),
            always(Str),
            always(Str),
            always(Strs),
            always(Str),
            always(MEMBER_ASSIGNMENT),
            always(MEMBER_ASSIGNMENT),
            since(1, INT8),
        ];
        &[always(THROTTLE_TIME), always(Structs(&broker_assigned_group(MEMBER)))]
    };
}

impl LibraryApi for ShareGroupDescribeRequest {
    type Response = ShareGroupDescribeResponse;
    const API_KEY: ApiKey = ApiKey::ShareGroupDescribe;
    const NAME: &str = "ShareGroupDescribe";
    const SUPPORTED_VERSIONS: RangeInclusive<i16> = 1..=1;
    const RESPONSE: Schema = {
        const MEMBER: Schema = &[
            always(Str),
            always(Str),
            always(INT32),
            always(Str),
            always(Str),
            always(Strs),
            always(MEMBER_ASSIGNMENT),
        ];
        &[always(THROTTLE_TIME), always(Structs(&broker_assigned_group(MEMBER)))]
    };
}

const fn broker_assigned_group(member: Schema) -> [Field; 9] {
    [
        always(ERROR_CODE),
        always(Str),
        always(Str),
        always(Str),
        always(INT32),
        always(INT32),
        always(Str),
        always(Structs(member)),
        always(INT32),
    ]
}

impl LibraryApi for DescribeLogDirsRequest {
    type Response = DescribeLogDirsResponse;
    const API_KEY: ApiKey = ApiKey::DescribeLogDirs;
    const NAME: &str = "DescribeLogDirs";
    const SUPPORTED_VERSIONS: RangeInclusive<i16> = 1..=4;
    const RESPONSE: Schema = {
        const PARTITION: Schema = &[always(INT32), always(INT64), always(INT64), always(INT8)];
        const TOPICS: FieldType = Structs(&[always(Str), always(Structs(PARTITION))]);
        const DIRECTORY: Schema = &[always(ERROR_CODE), always(Str), always(TOPICS), since(4, INT64), since(4, INT64)];
        &[always(THROTTLE_TIME), since(3, ERROR_CODE), always(Structs(DIRECTORY))]
    };
}

impl LibraryApi for DescribeQuorumRequest {
    type Response = DescribeQuorumResponse;
    const API_KEY: ApiKey = ApiKey::DescribeQuorum;
    const NAME: &str = "DescribeQuorum";
    // Version 0 already has the leader.
    const SUPPORTED_VERSIONS: RangeInclusive<i16> = 0..=0;
    const RESPONSE: Schema = {
        const REPLICAS: FieldType = Structs(&[always(INT32), always(INT64)]);
        const PARTITION: Schema = &[
            always(INT32),
            always(ERROR_CODE),
            always(INT32),
            always(INT32),
            always(INT64),
            always(REPLICAS),
            always(REPLICAS),
        ];
        &[always(ERROR_CODE), always(Structs(&[always(Str), always(Structs(PARTITION))]))]
    };
}

impl LibraryApi for FindCoordinatorRequest {
    type Response = FindCoordinatorResponse;
    const API_KEY: ApiKey = ApiKey::FindCoordinator;
    const NAME: &str = "FindCoordinator";
    const SUPPORTED_VERSIONS: RangeInclusive<i16> = 0..=6;
    const RESPONSE: Schema = {
        const COORDINATOR: Schema =
            &[always(Str), always(INT32), always(Str), always(INT32), always(ERROR_CODE), always(Str)];
        &[
            since(1, THROTTLE_TIME),
            between(0, 3, ERROR_CODE),
            between(1, 3, Str),
            between(0, 3, INT32),
            between(0, 3, Str),
            between(0, 3, INT32),
            since(4, Structs(COORDINATOR)),
        ]
    };
}

impl LibraryApi for DescribeConfigsRequest {
    type Response = DescribeConfigsResponse;
    const API_KEY: ApiKey = ApiKey::DescribeConfigs;
    const NAME: &str = "DescribeConfigs";
    const SUPPORTED_VERSIONS: RangeInclusive<i16> = 1..=4;
    const RESPONSE: Schema = {
        const SYNONYM: Schema = &[always(Str), always(Str), always(INT8)];
        const CONFIG: Schema =
            &[always(Str), always(Str), always(Fixed(3)), always(Structs(SYNONYM)), since(3, INT8), since(3, Str)];
        const RESULT: Schema = &[always(ERROR_CODE), always(Str), always(INT8), always(Str), always(Structs(CONFIG))];
        &[always(THROTTLE_TIME), always(Structs(RESULT))]
    };
}

impl LibraryApi for DescribeProducersRequest {
    type Response = DescribeProducersResponse;
    const API_KEY: ApiKey = ApiKey::DescribeProducers;
    const NAME: &str = "DescribeProducers";
    const SUPPORTED_VERSIONS: RangeInclusive<i16> = 0..=0;
    const RESPONSE: Schema = {
        const PRODUCER: Schema =
            &[always(INT64), always(INT32), always(INT32), always(INT64), always(INT32), always(INT64)];
        const PARTITION: Schema = &[always(INT32), always(ERROR_CODE), always(Str), always(Structs(PRODUCER))];
        &[always(THROTTLE_TIME), always(Structs(&[always(Str), always(Structs(PARTITION))]))]
    };
}

impl LibraryApi for ListTransactionsRequest {
    type Response = ListTransactionsResponse;
    const API_KEY: ApiKey = ApiKey::ListTransactions;
    const NAME: &str = "ListTransactions";
    const SUPPORTED_VERSIONS: RangeInclusive<i16> = 0..=0;
    const RESPONSE: Schema = &[
        always(THROTTLE_TIME),
        always(ERROR_CODE),
        always(Strs),
        always(Structs(&[always(Str), always(INT64), always(Str)])),
    ];
}

impl LibraryApi for SaslHandshakeRequest {
    type Response = SaslHandshakeResponse;
    const API_KEY: ApiKey = ApiKey::SaslHandshake;
    const NAME: &str = "SaslHandshake";
    // After a version 0 handshake, authentication would go on without Kafka's framing.
    const SUPPORTED_VERSIONS: RangeInclusive<i16> = 1..=1;
    const RESPONSE: Schema = &[always(ERROR_CODE), always(Strs)];
}

impl LibraryApi for SaslAuthenticateRequest {
    type Response = SaslAuthenticateResponse;
    const API_KEY: ApiKey = ApiKey::SaslAuthenticate;
    const NAME: &str = "SaslAuthenticate";
    const SUPPORTED_VERSIONS: RangeInclusive<i16> = 0..=2;
    const RESPONSE: Schema = &[always(ERROR_CODE), always(Str), always(ByteArray), since(1, INT64)];
}
