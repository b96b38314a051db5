//! Builds a point's labels, under the label names of each naming scheme.

use std::borrow::Cow;

use lagline_engine::model::{Broker, Group, Labels, Member, Snapshot, Status, Topic, upper_snake_case};

use super::topic_config_key::TopicKey;

/// The row whose labels a point carries. An owner's points are adjacent, so its labels are built only once.
/// Each number is an index into one of the snapshot's tables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Cluster,
    ClusterInfo,
    Broker(u32),
    BrokerInfo(u32),
    BrokerConfig(u32),
    /// A broker, and one of its log directories.
    Directory(u32, u32),
    Topic(u32),
    TopicInfo(u32),
    Group(u32),
    GroupInfo(u32),
    GroupCause(u32),
    Member(u32),
    Subscription(u32),
    /// A subscription and a position's member, with kafka-lag-exporter's labels. A missing member is `unknown`.
    SubscriptionAndMember(u32, Option<u32>),
    /// A subscription and the member that owns a position, with lagline's labels.
    SubscriptionAndOwner(u32, u32),
    GroupStatus(u32, Status),
    MemberStatus(u32, Status),
    SubscriptionStatus(u32, Status),
}

/// The label names of a naming scheme, or of OTLP.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect<'a> {
    KafkaExporter,
    Otlp,
    Kminion,
    Koffset,
    KafkaLagExporter { cluster_name: &'a str },
}

type Label<'a> = (&'a str, Cow<'a, str>);

impl Dialect<'_> {
    /// The names of the labels for a group, a topic and a partition.
    pub fn words(self) -> [&'static str; 3] {
        match self {
            Self::KafkaExporter => ["consumergroup", "topic", "partition"],
            Self::Kminion => ["group_id", "topic_name", "partition_id"],
            Self::Otlp | Self::Koffset | Self::KafkaLagExporter { .. } => ["group", "topic", "partition"],
        }
    }
}

impl Owner {
    pub(super) fn with_status(self, status: Status) -> Self {
        match self {
            Self::Group(index) => Self::GroupStatus(index, status),
            Self::Member(index) => Self::MemberStatus(index, status),
            Self::Subscription(index) => Self::SubscriptionStatus(index, status),
            other => other,
        }
    }

    /// Returns the labels ordered by name.
    pub fn labels<'a>(
        self,
        snapshot: &'a Snapshot,
        dialect: Dialect<'a>,
        topic_keys: &'a [TopicKey],
    ) -> Vec<Label<'a>> {
        let mut labels = Vec::new();
        self.add_labels(snapshot, dialect, &mut labels);
        if let Self::TopicInfo(index) = self {
            add_topic_configs(&snapshot.topics[index as usize], dialect, topic_keys, &mut labels);
        }
        if let Dialect::KafkaLagExporter { cluster_name } = dialect {
            labels.push(("cluster_name", cluster_name.into()));
        }
        labels.sort_unstable_by_key(|&(name, _)| name);
        labels
    }

    fn add_labels<'a>(self, snapshot: &'a Snapshot, dialect: Dialect<'a>, labels: &mut Vec<Label<'a>>) {
        let [group_label, topic_label, _] = dialect.words();
        let mut extend_parent = |parent: Self, more: &[Label<'a>]| {
            parent.add_labels(snapshot, dialect, labels);
            labels.extend_from_slice(more);
        };
        match self {
            Self::Cluster => {}
            Self::ClusterInfo => labels.extend(cluster_info_labels(snapshot, dialect)),
            Self::BrokerConfig(index) if dialect == Dialect::Otlp => {
                labels.push(formatted("broker", snapshot.brokers[index as usize].id));
            }
            Self::Broker(index) | Self::BrokerConfig(index) => {
                labels.extend(broker_labels(&snapshot.brokers[index as usize], dialect));
            }
            Self::BrokerInfo(index) => {
                let broker = &snapshot.brokers[index as usize];
                let info = match dialect {
                    Dialect::Kminion => formatted("is_controller", controller(snapshot) == Some(broker.id)),
                    _ => optional("rack", broker.rack.as_deref()),
                };
                extend_parent(Self::Broker(index), &[info]);
            }
            Self::Directory(index, directory) => {
                let path = &snapshot.brokers[index as usize].directories[directory as usize].path;
                extend_parent(Self::Broker(index), &[label("directory", path)]);
            }
            Self::Topic(index) => {
                let topic = &snapshot.topics[index as usize];
                labels.extend(plugin_labels(&topic.labels).chain([label(topic_label, &topic.name)]));
            }
            Self::TopicInfo(index) => {
                extend_parent(Self::Topic(index), &topic_info_labels(&snapshot.topics[index as usize], dialect));
            }
            Self::Group(index) => {
                let group = &snapshot.groups[index as usize];
                labels.extend(plugin_labels(&group.labels).chain([label(group_label, &group.name)]));
            }
            Self::GroupInfo(index) => {
                extend_parent(Self::Group(index), &group_info_labels(&snapshot.groups[index as usize], dialect));
            }
            Self::GroupCause(index) => {
                let group = &snapshot.groups[index as usize];
                // A plugin's label of the same name stays, since that label may be all that tells two groups apart.
                let cause = group.cause.as_ref().filter(|_| !group.labels.contains_key("cause"));
                extend_parent(Self::Group(index), cause.map(|cause| label("cause", cause.kind.as_str())).as_slice());
            }
            Self::Member(index) => {
                let member = &snapshot.members[index as usize];
                extend_parent(Self::Group(member.group), &member_labels(member));
            }
            Self::Subscription(index) => {
                let subscription = &snapshot.subscriptions[index as usize];
                labels.push(label(group_label, &snapshot.groups[subscription.group as usize].name));
                labels.push(label(topic_label, &snapshot.topics[subscription.topic as usize].name));
                let inherited = snapshot.inherited_labels(subscription);
                if !inherited.is_empty() {
                    labels.extend(inherited.into_iter().map(|(name, value)| label(name, value)));
                }
            }
            Self::SubscriptionAndOwner(index, member) => {
                extend_parent(Self::Subscription(index), &member_labels(&snapshot.members[member as usize]));
            }
            Self::SubscriptionAndMember(index, member) => {
                let member = member.map(|member| &snapshot.members[member as usize]);
                extend_parent(Self::Subscription(index), &kafka_lag_exporter_member_labels(member));
            }
            Self::GroupStatus(index, status) => extend_parent(Self::Group(index), &[status_label(status)]),
            Self::MemberStatus(index, status) => extend_parent(Self::Member(index), &[status_label(status)]),
            Self::SubscriptionStatus(index, status) => {
                extend_parent(Self::Subscription(index), &[status_label(status)]);
            }
        }
    }
}

fn label<'a>(name: &'a str, value: &'a str) -> Label<'a> {
    (name, value.into())
}

/// A missing value becomes the empty string.
fn optional<'a>(name: &'a str, value: Option<&'a str>) -> Label<'a> {
    label(name, value.unwrap_or_default())
}

fn formatted(name: &str, value: impl ToString) -> Label<'_> {
    (name, value.to_string().into())
}

fn status_label(status: Status) -> Label<'static> {
    label("status", status.as_str())
}

fn plugin_labels(labels: &Labels) -> impl Iterator<Item = Label<'_>> {
    labels.iter().map(|(name, value)| label(name, value))
}

pub(super) fn controller(snapshot: &Snapshot) -> Option<i32> {
    snapshot.cluster.as_ref()?.controller
}

fn cluster_info_labels<'a>(snapshot: &'a Snapshot, dialect: Dialect<'_>) -> Vec<Label<'a>> {
    let cluster_id = optional("cluster_id", snapshot.cluster_id.as_deref());
    let version = snapshot.cluster.as_ref().and_then(|cluster| cluster.version.as_deref());
    if dialect != Dialect::Kminion {
        return vec![cluster_id, optional("kafka_version", version)];
    }
    vec![
        cluster_id,
        ("cluster_version", version.map_or("unknown".into(), |version| format!("v{version}").into())),
        formatted("broker_count", snapshot.summary.brokers),
        formatted("controller_id", controller(snapshot).unwrap_or(-1)),
    ]
}

fn broker_labels<'a>(broker: &'a Broker, dialect: Dialect<'_>) -> Vec<Label<'a>> {
    if dialect != Dialect::Kminion {
        return vec![label("address", &broker.address), formatted("id", broker.id)];
    }
    let (host, port) = broker.address.rsplit_once(':').unwrap_or_default();
    vec![
        label("address", host.trim_matches(['[', ']'])),
        label("port", port),
        optional("rack_id", broker.rack.as_deref()),
        formatted("broker_id", broker.id),
    ]
}

fn topic_info_labels(topic: &Topic, dialect: Dialect<'_>) -> Vec<Label<'static>> {
    if dialect != Dialect::Kminion {
        return Vec::new();
    }
    vec![formatted("partition_count", topic.partition_count), formatted("replication_factor", topic.totals.replicas)]
}

fn add_topic_configs<'a>(topic: &'a Topic, dialect: Dialect<'_>, keys: &'a [TopicKey], labels: &mut Vec<Label<'a>>) {
    let if_unknown = if dialect == Dialect::Kminion { "N/A" } else { "" };
    for key in keys {
        // A plugin's label of the same name stays, since that label may be all that tells two topics apart.
        if labels.iter().all(|(name, _)| *name != key.label) {
            let value = topic.configs.as_ref().and_then(|configs| configs.get(&key.key));
            labels.push(label(&key.label, value.unwrap_or(if_unknown)));
        }
    }
}

fn member_labels(member: &Member) -> [Label<'_>; 3] {
    [label("member_id", &member.id), label("client_id", &member.client_id), label("member_host", &member.host)]
}

fn kafka_lag_exporter_member_labels(member: Option<&Member>) -> [Label<'_>; 3] {
    let [id, client_id, host] = member.map_or(["unknown"; 3], |member| [&member.id, &member.client_id, &member.host]);
    [label("consumer_id", id), label("client_id", client_id), label("member_host", host)]
}

fn group_info_labels<'a>(group: &'a Group, dialect: Dialect<'_>) -> Vec<Label<'a>> {
    let state = group.state.as_deref().unwrap_or("Unknown");
    let coordinator = group.coordinator.map_or("unknown".into(), |id| id.to_string().into());
    let protocol = optional("protocol", group.protocol.as_deref());
    let protocol_type = optional("protocol_type", group.protocol_type.as_deref());
    match dialect {
        Dialect::Koffset => vec![("state", upper_snake_case(state).into()), ("coordinator", coordinator)],
        Dialect::Kminion => vec![protocol, protocol_type, label("state", state), ("coordinator_id", coordinator)],
        _ => vec![protocol, protocol_type, label("group_state", state), label("group_type", group.group_type.as_str())],
    }
}
