//! The snapshot's tables as a guest pulls them.

use lagline_engine::snapshot::{self, Labels, Lag, Totals};
use wasmtime::component::Resource;

use crate::bindings::data::{self, Backlog, Label};
use crate::host::Host;

/// There is one snapshot at a time, so a handle says nothing.
type Handle = Resource<data::Snapshot>;

impl data::Host for Host {}

impl data::HostSnapshot for Host {
    fn cluster(&mut self, _: Handle) -> String {
        self.snapshot.cluster_id.as_deref().unwrap_or_default().to_owned()
    }

    fn taken_at_unix_ms(&mut self, _: Handle) -> u64 {
        self.snapshot.taken_at_unix_ms
    }

    fn brokers(&mut self, _: Handle) -> Vec<data::Broker> {
        table(&self.snapshot.brokers, |row| data::Broker {
            id: row.id,
            address: row.address.to_string(),
            rack: row.rack.as_deref().map(str::to_owned),
            answering: row.answering,
        })
    }

    fn topics(&mut self, _: Handle) -> Vec<data::Topic> {
        table(&self.snapshot.topics, |row| data::Topic {
            name: row.name.to_string(),
            labels: labels(&row.labels),
            internal: row.internal,
            partitions: row.partition_count,
        })
    }

    fn partitions(&mut self, _: Handle) -> Vec<data::Partition> {
        table(&self.snapshot.partitions, |row| data::Partition {
            topic: row.topic,
            number: row.number as u32,
            leader: row.leader.map(|leader| leader.broker),
            replicas: row.replicas,
            in_sync: row.in_sync,
            start: row.bounds.start,
            end: row.bounds.end,
        })
    }

    fn groups(&mut self, _: Handle) -> Vec<data::Group> {
        table(&self.snapshot.groups, |row| data::Group {
            name: row.name.to_string(),
            labels: labels(&row.labels),
            kind: row.kind.as_str().to_owned(),
            state: row.state.as_deref().map(str::to_owned),
            members: row.member_count,
            backlog: Backlog { complete: row.commits_read && row.totals.complete(), ..backlog(&row.totals) },
        })
    }

    fn members(&mut self, _: Handle) -> Vec<data::Member> {
        table(&self.snapshot.members, |row| data::Member {
            group: row.group,
            id: row.id.to_string(),
            instance_id: row.instance_id.as_deref().map(str::to_owned),
            client_id: row.client_id.to_string(),
            host: row.host.to_string(),
            backlog: backlog(&row.totals),
        })
    }

    fn subscriptions(&mut self, _: Handle) -> Vec<data::Subscription> {
        table(&self.snapshot.subscriptions, |row| data::Subscription {
            group: row.group,
            topic: row.topic,
            labels: labels(&row.labels),
            backlog: backlog(&row.totals),
            lost: row.totals.lost(),
            ahead: row.totals.ahead(),
        })
    }

    fn positions(&mut self, _: Handle) -> Vec<data::Position> {
        table(&self.snapshot.positions, position)
    }

    fn positions_of(&mut self, _: Handle, subscription: u32) -> Vec<data::Position> {
        table(self.snapshot.positions_of(subscription), position)
    }

    fn drop(&mut self, _: Handle) -> wasmtime::Result<()> {
        Ok(())
    }
}

fn table<Row, Copy>(rows: &[Row], copy: impl Fn(&Row) -> Copy) -> Vec<Copy> {
    rows.iter().map(copy).collect()
}

fn position(row: &snapshot::Position) -> data::Position {
    data::Position {
        subscription: row.subscription,
        partition: row.partition,
        member: row.member,
        commit: row.commit,
        backlog: Backlog { offsets: row.lag.offsets(), complete: row.lag != Lag::Unknown },
    }
}

fn backlog(totals: &Totals) -> Backlog {
    Backlog { offsets: totals.lag_of_those_read(), complete: totals.complete() }
}

fn labels(labels: &Labels) -> Vec<Label> {
    labels.iter().map(|(name, value)| Label { name: name.to_string(), value: value.to_string() }).collect()
}
