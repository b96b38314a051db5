//! Builds the WIT's rows from the SDK's columns, and reports them as `unruly` reports the real ones.
//! The columns that have no field go into labels that end in `_facts`.

use std::convert::identity;
use std::fmt::Debug;

use lagline_plugin::bindings::lagline::plugin::data;
use lagline_plugin::{Backlog, Edit, NoSettings, Owner, Plugin, Result, Snapshot};

struct Echo;
lagline_plugin::export!(Echo);

fn report<Row, Copy: Debug>(table: &str, rows: impl Iterator<Item = Row>, copy: fn(Row) -> Copy) -> Edit {
    Edit::set(Owner::Topic(0), table, format!("{:?}", rows.map(copy).collect::<Vec<_>>()))
}

fn backlog(it: Backlog) -> data::Backlog {
    data::Backlog {
        offsets: it.offsets(),
        complete: it.complete(),
        seconds: it.seconds(),
        uncertainty_seconds: it.uncertainty_seconds(),
        stalled_seconds: it.stalled_seconds(),
        lost: it.lost(),
        ahead: it.ahead(),
        consume_rate: it.consume_rate(),
        produce_rate: it.produce_rate(),
        catch_up_seconds: it.catch_up_seconds(),
        retention_headroom_seconds: it.retention_headroom_seconds(),
    }
}

impl Plugin for Echo {
    type Settings = NoSettings;

    fn new(_: NoSettings) -> Result<Self> {
        Ok(Self)
    }

    fn relabel(&mut self, snapshot: &Snapshot) -> Result<Vec<Edit>> {
        let brokers = snapshot.brokers().map(|it| {
            let probed = (it.failed_messages(), it.received_messages(), it.lost_messages(), it.round_trip_seconds());
            (it.fenced(), it.size_bytes(), it.free_bytes(), it.capacity_bytes(), it.retention_ms(), probed)
        });
        let topics = snapshot.topics().map(|it| {
            let partitions = (it.replicas(), it.offline_partitions(), it.under_min_isr_partitions());
            (it.size_bytes(), it.retained_offsets(), partitions, it.group_count(), it.settings(), it.foreign())
        });
        let groups = snapshot.groups().map(|it| {
            let commits = (it.has_lag(), it.commit_count(), it.last_commit_unix_ms());
            (it.protocol_type(), it.protocol(), it.coordinator(), it.rebalances(), it.assigned_members(), commits)
        });
        let members = snapshot.members().map(|it| (it.assigned_partitions(), it.session_timeout_ms()));
        let subscriptions =
            snapshot.subscriptions().map(|it| (it.assigned_members(), it.assigned_partitions(), it.commit_count()));
        Ok(vec![
            report("controller_facts", snapshot.controller().into_iter(), identity),
            report("broker_facts", brokers, identity),
            report("topic_facts", topics, identity),
            report("group_facts", groups, identity),
            report("member_facts", members, identity),
            report("subscription_facts", subscriptions, identity),
            report("position_facts", snapshot.positions(), |it| (it.commit_count(), it.last_commit_unix_ms())),
            report("brokers", snapshot.brokers(), |it| data::Broker {
                id: it.id(),
                address: it.address().to_owned(),
                rack: it.rack().map(str::to_owned),
                answering: it.answering(),
            }),
            report("topics", snapshot.topics(), |it| data::Topic {
                key: it.key(),
                name: it.name().to_owned(),
                labels: Vec::new(),
                internal: it.internal(),
                partitions: it.partition_count(),
                produce_rate: it.produce_rate(),
            }),
            report("partitions", snapshot.topics().flat_map(|it| it.partitions()), |it| data::Partition {
                topic: it.topic().index() as u32,
                number: it.number(),
                leader: it.leader(),
                replicas: it.replicas(),
                in_sync: it.in_sync(),
                start: it.start(),
                end: it.end(),
                produce_rate: it.produce_rate(),
                newest_stamp_unix_ms: it.newest_stamp_unix_ms(),
            }),
            report("groups", snapshot.groups(), |it| data::Group {
                key: it.key(),
                name: it.name().to_owned(),
                labels: Vec::new(),
                kind: it.kind().to_owned(),
                state: it.state().map(str::to_owned),
                members: it.member_count(),
                status: it.status(),
                backlog: backlog(it.backlog()),
            }),
            report("members", snapshot.groups().flat_map(|it| it.members()), |it| data::Member {
                group: it.group().index() as u32,
                id: it.id().to_owned(),
                instance_id: it.instance_id().map(str::to_owned),
                client_id: it.client_id().to_owned(),
                host: it.host().to_owned(),
                status: it.status(),
                backlog: backlog(it.backlog()),
            }),
            report("subscriptions", snapshot.groups().flat_map(|it| it.subscriptions()), |it| data::Subscription {
                key: it.key(),
                group: it.group().index() as u32,
                topic: it.topic().index() as u32,
                labels: Vec::new(),
                status: it.status(),
                backlog: backlog(it.backlog()),
            }),
            report("positions", snapshot.subscriptions().take(1).flat_map(|it| it.positions()), |it| data::Position {
                subscription: it.subscription().index() as u32,
                partition: it.partition().index() as u32,
                member: it.member().map(|member| member.index() as u32),
                commit: it.commit(),
                status: it.status(),
                backlog: backlog(it.backlog()),
            }),
        ])
    }
}
