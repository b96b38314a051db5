//! The labels of a point, in each output's words.

use std::borrow::Cow;

use lagline_engine::snapshot::{Broker, Group, Labels, Member, Snapshot, Status, Topic};
use lagline_engine::upper_snake_case;

use super::TopicKey;

/// The row whose labels a point carries. Points of one owner are adjacent, so its labels are worked out once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Cluster,
    ClusterInfo,
    Broker(u32),
    BrokerInfo(u32),
    BrokerSetting(u32),
    /// A broker, and which of its directories.
    Directory(u32, u32),
    Topic(u32),
    TopicInfo(u32),
    Group(u32),
    GroupInfo(u32),
    Member(u32),
    Subscription(u32),
    /// These two are a subscription, and the member that holds the position.
    Held(u32, Option<u32>),
    Owned(u32, u32),
    GroupStatus(u32, Status),
    MemberStatus(u32, Status),
    SubscriptionStatus(u32, Status),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect<'a> {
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

    /// In order of name.
    pub fn labels<'a>(
        self,
        snapshot: &'a Snapshot,
        dialect: Dialect<'a>,
        topic_keys: &'a [TopicKey],
    ) -> Vec<Label<'a>> {
        let mut labels = Vec::new();
        self.add_labels(snapshot, dialect, &mut labels);
        if let Self::TopicInfo(index) = self {
            let settings = snapshot.topics[index as usize].settings.as_ref();
            let absent = if dialect == Dialect::Kminion { "N/A" } else { "" };
            // A plugin's label of the same name stays, since it may be all that tells two topics apart.
            for TopicKey { key, label } in topic_keys {
                if labels.iter().all(|(name, _)| name != label) {
                    labels.push((label, settings.and_then(|it| it.get(key)).unwrap_or(absent).into()));
                }
            }
        }
        if let Dialect::KafkaLagExporter { cluster_name } = dialect {
            labels.push(("cluster_name", cluster_name.into()));
        }
        labels.sort_unstable_by_key(|&(name, _)| name);
        labels
    }

    fn add_labels<'a>(self, snapshot: &'a Snapshot, dialect: Dialect<'a>, labels: &mut Vec<Label<'a>>) {
        let added = |labels: &'a Labels| labels.iter().map(|(name, value)| (&**name, Cow::from(&**value)));
        let label = |name, value: &'a str| (name, Cow::from(value));
        let [group_label, topic_label, _] = dialect.words();
        let mut with = |owner: Self, more: &[Label<'a>]| {
            owner.add_labels(snapshot, dialect, labels);
            labels.extend_from_slice(more);
        };
        match self {
            Self::Cluster => {}
            Self::ClusterInfo => labels.extend(cluster_info(snapshot, dialect)),
            Self::BrokerSetting(index) if dialect == Dialect::Otlp => {
                labels.push(number("broker", snapshot.brokers[index as usize].id));
            }
            Self::Broker(index) | Self::BrokerSetting(index) => {
                labels.extend(broker(&snapshot.brokers[index as usize], dialect))
            }
            Self::BrokerInfo(index) => {
                let it = &snapshot.brokers[index as usize];
                let is_controller = controller(snapshot) == Some(it.id);
                let more = match dialect {
                    Dialect::Kminion => number("is_controller", is_controller),
                    _ => label("rack", it.rack.as_deref().unwrap_or_default()),
                };
                with(Self::Broker(index), &[more]);
            }
            Self::Directory(index, directory) => {
                let path = &snapshot.brokers[index as usize].directories[directory as usize].path;
                with(Self::Broker(index), &[label("directory", path)]);
            }
            Self::TopicInfo(index) => with(Self::Topic(index), &topic_info(&snapshot.topics[index as usize], dialect)),
            Self::Topic(index) => {
                let topic = &snapshot.topics[index as usize];
                labels.extend(added(&topic.labels).chain([label(topic_label, &topic.name)]));
            }
            Self::Group(index) => {
                let group = &snapshot.groups[index as usize];
                labels.extend(added(&group.labels).chain([label(group_label, &group.name)]));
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
            Self::GroupInfo(index) => with(Self::Group(index), &group_info(&snapshot.groups[index as usize], dialect)),
            Self::Member(index) => {
                let it = &snapshot.members[index as usize];
                with(Self::Group(it.group), &member(it));
            }
            Self::Owned(index, owner) => with(Self::Subscription(index), &member(&snapshot.members[owner as usize])),
            Self::Held(index, member) => {
                let member = member.map(|member| &snapshot.members[member as usize]);
                let [id, client, host] = member.map_or(["unknown"; 3], |it| [&it.id, &it.client_id, &it.host]);
                with(
                    Self::Subscription(index),
                    &[label("consumer_id", id), label("client_id", client), label("member_host", host)],
                );
            }
            Self::GroupStatus(index, status) => with(Self::Group(index), &[label("status", status.as_str())]),
            Self::MemberStatus(index, status) => with(Self::Member(index), &[label("status", status.as_str())]),
            Self::SubscriptionStatus(index, status) => {
                with(Self::Subscription(index), &[label("status", status.as_str())])
            }
        }
    }
}

fn number(name: &str, value: impl ToString) -> Label<'_> {
    (name, value.to_string().into())
}

fn texts<'a, const COUNT: usize>(labels: [(&'a str, Option<&'a str>); COUNT]) -> Vec<Label<'a>> {
    labels.map(|(name, value)| (name, value.unwrap_or_default().into())).into()
}

pub(super) fn controller(snapshot: &Snapshot) -> Option<i32> {
    snapshot.cluster.as_ref()?.controller
}

fn cluster_info<'a>(snapshot: &'a Snapshot, dialect: Dialect<'_>) -> Vec<Label<'a>> {
    let (id, version) =
        (snapshot.cluster_id.as_deref(), snapshot.cluster.as_ref().and_then(|it| it.version.as_deref()));
    if dialect != Dialect::Kminion {
        return texts([("cluster_id", id), ("kafka_version", version)]);
    }
    vec![
        ("cluster_id", id.unwrap_or_default().into()),
        ("cluster_version", version.map_or("unknown".into(), |it| format!("v{it}").into())),
        number("broker_count", snapshot.summary.brokers),
        number("controller_id", controller(snapshot).unwrap_or(-1)),
    ]
}

fn broker<'a>(broker: &'a Broker, dialect: Dialect<'_>) -> Vec<Label<'a>> {
    if dialect != Dialect::Kminion {
        return vec![("address", Cow::from(&*broker.address)), number("id", broker.id)];
    }
    let (host, port) = broker.address.rsplit_once(':').unzip();
    let host = host.map(|host| host.trim_matches(['[', ']']));
    let mut labels = texts([("address", host), ("port", port), ("rack_id", broker.rack.as_deref())]);
    labels.push(number("broker_id", broker.id));
    labels
}

fn topic_info(topic: &Topic, dialect: Dialect<'_>) -> Vec<Label<'static>> {
    let counts = [("partition_count", topic.partition_count), ("replication_factor", topic.totals.replicas)];
    counts.into_iter().filter(|_| dialect == Dialect::Kminion).map(|(name, count)| number(name, count)).collect()
}

fn member(it: &Member) -> Vec<Label<'_>> {
    texts([("member_id", Some(&it.id)), ("client_id", Some(&it.client_id)), ("member_host", Some(&it.host))])
}

fn group_info<'a>(group: &'a Group, dialect: Dialect<'_>) -> Vec<Label<'a>> {
    let state = group.state.as_deref().unwrap_or("Unknown");
    let coordinator = group.coordinator.map_or("unknown".into(), |id| id.to_string().into());
    let mut labels =
        texts([("protocol", group.protocol.as_deref()), ("protocol_type", group.protocol_type.as_deref())]);
    labels.extend(match dialect {
        Dialect::Koffset => return vec![("state", upper_snake_case(state).into()), ("coordinator", coordinator)],
        Dialect::Kminion => [("state", state.into()), ("coordinator_id", coordinator)],
        _ => [("group_state", state.into()), ("group_type", group.kind.as_str().into())],
    });
    labels
}
