//! A test guest that reports everything that the SDK shows it, as labels on the first topic.
//!
//! The guest rebuilds the WIT's rows from the SDK's columns, so that a test can compare them with the real rows that
//! `unruly` reports. The columns that have no field in a row go into labels whose names end in `_facts`.

use std::convert::identity;
use std::fmt::Debug;

use lagline_plugin::bindings::lagline::plugin::data;
use lagline_plugin::{Backlog, Edit, NoSettings, Owner, Plugin, Result, Snapshot};

struct Echo;
lagline_plugin::export!(Echo);

fn report<Row, Shown: Debug>(label: &str, rows: impl Iterator<Item = Row>, show: fn(Row) -> Shown) -> Edit {
    Edit::set(Owner::Topic(0), label, format!("{:?}", rows.map(show).collect::<Vec<_>>()))
}

fn copy_backlog(backlog: Backlog) -> data::Backlog {
    data::Backlog {
        offsets: backlog.offsets(),
        complete: backlog.complete(),
        seconds: backlog.seconds(),
        uncertainty_seconds: backlog.uncertainty_seconds(),
        stalled_seconds: backlog.stalled_seconds(),
        lost: backlog.lost(),
        ahead: backlog.ahead(),
        consume_rate: backlog.consume_rate(),
        produce_rate: backlog.produce_rate(),
        catch_up_seconds: backlog.catch_up_seconds(),
        retention_headroom_seconds: backlog.retention_headroom_seconds(),
    }
}

impl Plugin for Echo {
    type Settings = NoSettings;

    fn new(_: NoSettings) -> Result<Self> {
        Ok(Self)
    }

    fn relabel(&mut self, snapshot: &Snapshot) -> Result<Vec<Edit>> {
        let mut edits = report_extra_columns(snapshot);
        edits.extend(report_rows(snapshot));
        Ok(edits)
    }
}

fn report_extra_columns(snapshot: &Snapshot) -> Vec<Edit> {
    let brokers = snapshot.brokers().map(|broker| {
        let end_to_end =
            (broker.failed_messages(), broker.received_messages(), broker.lost_messages(), broker.round_trip_seconds());
        (
            broker.fenced(),
            broker.size_bytes(),
            broker.free_bytes(),
            broker.capacity_bytes(),
            broker.retention_ms(),
            end_to_end,
        )
    });
    let topics = snapshot.topics().map(|topic| {
        let partitions = (topic.replicas(), topic.offline_partitions(), topic.under_min_isr_partitions());
        (
            topic.size_bytes(),
            topic.retained_offsets(),
            partitions,
            topic.group_count(),
            topic.settings(),
            topic.foreign(),
        )
    });
    let groups = snapshot.groups().map(|group| {
        let commits = (group.has_lag(), group.commit_count(), group.last_commit_unix_ms());
        (
            group.protocol_type(),
            group.protocol(),
            group.coordinator(),
            group.rebalances(),
            group.assigned_members(),
            commits,
        )
    });
    let members = snapshot.members().map(|member| (member.assigned_partitions(), member.session_timeout_ms()));
    let subscriptions = snapshot.subscriptions().map(|subscription| {
        (subscription.assigned_members(), subscription.assigned_partitions(), subscription.commit_count())
    });
    vec![
        report("controller_facts", snapshot.controller().into_iter(), identity),
        report("broker_facts", brokers, identity),
        report("topic_facts", topics, identity),
        report("group_facts", groups, identity),
        report("member_facts", members, identity),
        report("subscription_facts", subscriptions, identity),
        report("position_facts", snapshot.positions(), |position| {
            (position.commit_count(), position.last_commit_unix_ms())
        }),
    ]
}

fn report_rows(snapshot: &Snapshot) -> Vec<Edit> {
    vec![
        report("brokers", snapshot.brokers(), |broker| data::Broker {
            id: broker.id(),
            address: broker.address().to_owned(),
            rack: broker.rack().map(str::to_owned),
            answering: broker.answering(),
        }),
        report("topics", snapshot.topics(), |topic| data::Topic {
            key: topic.key(),
            name: topic.name().to_owned(),
            labels: Vec::new(),
            internal: topic.internal(),
            partitions: topic.partition_count(),
            produce_rate: topic.produce_rate(),
        }),
        report("partitions", snapshot.topics().flat_map(|topic| topic.partitions()), |partition| data::Partition {
            topic: partition.topic().index() as u32,
            number: partition.number(),
            leader: partition.leader(),
            replicas: partition.replicas(),
            in_sync: partition.in_sync(),
            start: partition.start(),
            end: partition.end(),
            produce_rate: partition.produce_rate(),
            newest_stamp_unix_ms: partition.newest_stamp_unix_ms(),
        }),
        report("groups", snapshot.groups(), |group| data::Group {
            key: group.key(),
            name: group.name().to_owned(),
            labels: Vec::new(),
            kind: group.kind().to_owned(),
            state: group.state().map(str::to_owned),
            members: group.member_count(),
            status: group.status(),
            backlog: copy_backlog(group.backlog()),
        }),
        report("members", snapshot.groups().flat_map(|group| group.members()), |member| data::Member {
            group: member.group().index() as u32,
            id: member.id().to_owned(),
            instance_id: member.instance_id().map(str::to_owned),
            client_id: member.client_id().to_owned(),
            host: member.host().to_owned(),
            status: member.status(),
            backlog: copy_backlog(member.backlog()),
        }),
        report("subscriptions", snapshot.groups().flat_map(|group| group.subscriptions()), |subscription| {
            data::Subscription {
                key: subscription.key(),
                group: subscription.group().index() as u32,
                topic: subscription.topic().index() as u32,
                labels: Vec::new(),
                status: subscription.status(),
                backlog: copy_backlog(subscription.backlog()),
            }
        }),
        report(
            "positions",
            snapshot.subscriptions().take(1).flat_map(|subscription| subscription.positions()),
            |position| data::Position {
                subscription: position.subscription().index() as u32,
                partition: position.partition().index() as u32,
                member: position.member().map(|member| member.index() as u32),
                commit: position.commit(),
                status: position.status(),
                backlog: copy_backlog(position.backlog()),
            },
        ),
    ]
}
