//! The requests that the client takes from `kafka-protocol`, the versions that it speaks, and the shape of the answer.

use std::ops::RangeInclusive;

use kafka_protocol::messages::*;
use kafka_protocol::protocol::Request;

use super::shape::Kind::{Blob, Fixed, Int32s, Struct, Structs, Text, Texts};
use super::shape::{Field, Kind, Shape, always, between, since};

pub trait Api: Request<Response: Default> {
    const NAME: &str;
    /// `RESPONSE` must be right for all of these.
    const SPOKEN: RangeInclusive<i16>;
    const RESPONSE: Shape;
}

const FLAG: Kind = Fixed(1);
const ERROR: Kind = Fixed(2);
const INT32: Kind = Fixed(4);
const INT64: Kind = Fixed(8);
const UUID: Kind = Fixed(16);
const THROTTLE: Kind = Kind::Throttle;
const ASSIGNED: Kind = Struct(&[always(Structs(&[always(UUID), always(Text), always(Int32s)]))]);

pub const ASSIGNMENT: Shape = &[always(Structs(&[always(Text), always(Int32s)])), always(Blob)];

impl Api for ApiVersionsRequest {
    const NAME: &str = "ApiVersions";
    // Every broker takes version 0, and it tells all that is needed.
    const SPOKEN: RangeInclusive<i16> = 0..=0;
    const RESPONSE: Shape = &[always(ERROR), always(Structs(&[always(Fixed(6))]))];
}

impl Api for DescribeClusterRequest {
    const NAME: &str = "DescribeCluster";
    const SPOKEN: RangeInclusive<i16> = 0..=2;
    const RESPONSE: Shape = {
        const BROKER: Shape = &[always(INT32), always(Text), always(INT32), always(Text), since(2, FLAG)];
        &[
            always(THROTTLE),
            always(ERROR),
            always(Text),
            since(1, FLAG),
            always(Text),
            always(INT32),
            always(Structs(BROKER)),
            always(INT32),
        ]
    };
}

impl Api for ListGroupsRequest {
    const NAME: &str = "ListGroups";
    const SPOKEN: RangeInclusive<i16> = 0..=5;
    const RESPONSE: Shape = &[
        since(1, THROTTLE),
        always(ERROR),
        always(Structs(&[always(Text), always(Text), since(4, Text), since(5, Text)])),
    ];
}

impl Api for DescribeGroupsRequest {
    const NAME: &str = "DescribeGroups";
    const SPOKEN: RangeInclusive<i16> = 0..=6;
    const RESPONSE: Shape = {
        const MEMBER: Shape = &[always(Text), since(4, Text), always(Text), always(Text), always(Blob), always(Blob)];
        const GROUP: Shape = &[
            always(ERROR),
            since(6, Text),
            always(Text),
            always(Text),
            always(Text),
            always(Text),
            always(Structs(MEMBER)),
            since(3, INT32),
        ];
        &[since(1, THROTTLE), always(Structs(GROUP))]
    };
}

impl Api for ConsumerGroupDescribeRequest {
    const NAME: &str = "ConsumerGroupDescribe";
    const SPOKEN: RangeInclusive<i16> = 0..=1;
    const RESPONSE: Shape = {
        const MEMBER: Shape = &[
            always(Text),
            always(Text),
            always(Text),
            always(INT32),
            always(Text),
            always(Text),
            always(Texts),
            always(Text),
            always(ASSIGNED),
            always(ASSIGNED),
            since(1, FLAG),
        ];
        &[always(THROTTLE), always(Structs(&group_assigned_by_broker(MEMBER)))]
    };
}

impl Api for ShareGroupDescribeRequest {
    const NAME: &str = "ShareGroupDescribe";
    const SPOKEN: RangeInclusive<i16> = 1..=1;
    const RESPONSE: Shape = {
        const MEMBER: Shape =
            &[always(Text), always(Text), always(INT32), always(Text), always(Text), always(Texts), always(ASSIGNED)];
        &[always(THROTTLE), always(Structs(&group_assigned_by_broker(MEMBER)))]
    };
}

const fn group_assigned_by_broker(member: Shape) -> [Field; 9] {
    [
        always(ERROR),
        always(Text),
        always(Text),
        always(Text),
        always(INT32),
        always(INT32),
        always(Text),
        always(Structs(member)),
        always(INT32),
    ]
}

impl Api for DescribeLogDirsRequest {
    const NAME: &str = "DescribeLogDirs";
    const SPOKEN: RangeInclusive<i16> = 1..=4;
    const RESPONSE: Shape = {
        const PARTITION: Shape = &[always(INT32), always(INT64), always(INT64), always(FLAG)];
        const TOPICS: Kind = Structs(&[always(Text), always(Structs(PARTITION))]);
        const DIRECTORY: Shape = &[always(ERROR), always(Text), always(TOPICS), since(4, INT64), since(4, INT64)];
        &[always(THROTTLE), since(3, ERROR), always(Structs(DIRECTORY))]
    };
}

impl Api for DescribeQuorumRequest {
    const NAME: &str = "DescribeQuorum";
    // It tells the leader already.
    const SPOKEN: RangeInclusive<i16> = 0..=0;
    const RESPONSE: Shape = {
        const REPLICAS: Kind = Structs(&[always(INT32), always(INT64)]);
        const PARTITION: Shape = &[
            always(INT32),
            always(ERROR),
            always(INT32),
            always(INT32),
            always(INT64),
            always(REPLICAS),
            always(REPLICAS),
        ];
        &[always(ERROR), always(Structs(&[always(Text), always(Structs(PARTITION))]))]
    };
}

impl Api for FindCoordinatorRequest {
    const NAME: &str = "FindCoordinator";
    const SPOKEN: RangeInclusive<i16> = 0..=6;
    const RESPONSE: Shape = {
        const FOUND: Shape = &[always(Text), always(INT32), always(Text), always(INT32), always(ERROR), always(Text)];
        &[
            since(1, THROTTLE),
            between(0, 3, ERROR),
            between(1, 3, Text),
            between(0, 3, INT32),
            between(0, 3, Text),
            between(0, 3, INT32),
            since(4, Structs(FOUND)),
        ]
    };
}

impl Api for DescribeConfigsRequest {
    const NAME: &str = "DescribeConfigs";
    const SPOKEN: RangeInclusive<i16> = 1..=4;
    const RESPONSE: Shape = {
        const SYNONYM: Shape = &[always(Text), always(Text), always(FLAG)];
        const SETTING: Shape =
            &[always(Text), always(Text), always(Fixed(3)), always(Structs(SYNONYM)), since(3, FLAG), since(3, Text)];
        const RESULT: Shape = &[always(ERROR), always(Text), always(FLAG), always(Text), always(Structs(SETTING))];
        &[always(THROTTLE), always(Structs(RESULT))]
    };
}

impl Api for SaslHandshakeRequest {
    const NAME: &str = "SaslHandshake";
    // After version 0 the sign-in would go on without Kafka's framing.
    const SPOKEN: RangeInclusive<i16> = 1..=1;
    const RESPONSE: Shape = &[always(ERROR), always(Texts)];
}

impl Api for SaslAuthenticateRequest {
    const NAME: &str = "SaslAuthenticate";
    const SPOKEN: RangeInclusive<i16> = 0..=2;
    const RESPONSE: Shape = &[always(ERROR), always(Text), always(Blob), since(1, INT64)];
}
