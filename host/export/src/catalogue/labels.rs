//! The labels of a point, in each output's words.

use std::borrow::Cow;

use lagline_engine::snapshot::{Group, Labels, Snapshot, Status};

/// The row whose labels a point carries. Points of one owner are adjacent, so its labels are worked out once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Cluster,
    Broker(u32),
    Topic(u32),
    Group(u32),
    GroupInfo(u32),
    Member(u32),
    Subscription(u32),
    /// A subscription, and the member that holds the position.
    Held(u32, Option<u32>),
    GroupStatus(u32, Status),
    MemberStatus(u32, Status),
    SubscriptionStatus(u32, Status),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect<'a> {
    KafkaExporter,
    Otlp,
    Koffset,
    KafkaLagExporter { cluster_name: &'a str },
}

type Label<'a> = (&'a str, Cow<'a, str>);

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
    pub fn labels<'a>(self, snapshot: &'a Snapshot, dialect: Dialect<'a>) -> Vec<Label<'a>> {
        let mut labels = Vec::new();
        self.add_labels(snapshot, dialect, &mut labels);
        if let Dialect::KafkaLagExporter { cluster_name } = dialect {
            labels.push(("cluster_name", cluster_name.into()));
        }
        labels.sort_unstable_by_key(|&(name, _)| name);
        labels
    }

    fn add_labels<'a>(self, snapshot: &'a Snapshot, dialect: Dialect<'a>, labels: &mut Vec<Label<'a>>) {
        let added = |labels: &'a Labels| labels.iter().map(|(name, value)| (&**name, Cow::from(&**value)));
        let label = |name, value: &'a str| (name, Cow::from(value));
        let group_label = if dialect == Dialect::KafkaExporter { "consumergroup" } else { "group" };
        let mut with = |owner: Self, more: &[Label<'a>]| {
            owner.add_labels(snapshot, dialect, labels);
            labels.extend_from_slice(more);
        };
        match self {
            Self::Cluster => {}
            Self::Broker(index) => {
                let broker = &snapshot.brokers[index as usize];
                labels.extend([label("address", &broker.address), ("id", broker.id.to_string().into())]);
            }
            Self::Topic(index) => {
                let topic = &snapshot.topics[index as usize];
                labels.extend(added(&topic.labels).chain([label("topic", &topic.name)]));
            }
            Self::Group(index) => {
                let group = &snapshot.groups[index as usize];
                labels.extend(added(&group.labels).chain([label(group_label, &group.name)]));
            }
            Self::Subscription(index) => {
                let subscription = &snapshot.subscriptions[index as usize];
                labels.push(label(group_label, &snapshot.groups[subscription.group as usize].name));
                labels.push(label("topic", &snapshot.topics[subscription.topic as usize].name));
                labels.extend(
                    snapshot.inherited_labels(subscription).into_iter().map(|(name, value)| label(name, value)),
                );
            }
            Self::GroupInfo(index) => with(Self::Group(index), &group_info(&snapshot.groups[index as usize], dialect)),
            Self::Member(index) => {
                let it = &snapshot.members[index as usize];
                let own =
                    [label("member_id", &it.id), label("client_id", &it.client_id), label("member_host", &it.host)];
                with(Self::Group(it.group), &own);
            }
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

fn group_info<'a>(group: &'a Group, dialect: Dialect<'_>) -> [Label<'a>; 2] {
    let state = group.state.as_deref().unwrap_or("Unknown");
    if dialect != Dialect::Koffset {
        return [("group_state", state.into()), ("group_type", group.kind.as_str().into())];
    }
    // PreparingRebalance becomes PREPARING_REBALANCE.
    let letters = state
        .char_indices()
        .flat_map(|(at, it)| (at > 0 && it.is_uppercase()).then_some('_').into_iter().chain(it.to_uppercase()));
    let coordinator = group.coordinator.map_or("unknown".into(), |id| id.to_string().into());
    [("state", letters.collect()), ("coordinator", coordinator)]
}
