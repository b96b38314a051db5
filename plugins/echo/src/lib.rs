//! Builds the WIT's rows from the SDK's columns, and reports them as `unruly` reports the real ones.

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
        Ok(vec![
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
