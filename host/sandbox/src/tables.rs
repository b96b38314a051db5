//! Implements the WIT resource `snapshot`, through which a plugin reads the tables.

use std::sync::PoisonError;

use lagline_engine::alerts::{Alert, Subject};
use lagline_engine::lateness::OffsetCount;
use lagline_engine::model::{Labels, Position, Row, Snapshot, Table, Totals, Trend};
use wasmtime::component::Resource;

use crate::bindings::data::{self, Backlog, Label, Target, TextColumn};
use crate::columns::{self, key, status, subscription_key};
use crate::host::Host;

/// A store holds one snapshot at a time, so every method ignores its handle.
type Handle = Resource<data::Snapshot>;

impl data::Host for Host {}

impl data::HostSnapshot for Host {
    fn cluster(&mut self, _: Handle) -> String {
        self.snapshot.cluster_id.as_deref().unwrap_or_default().to_owned()
    }

    fn taken_at_unix_ms(&mut self, _: Handle) -> u64 {
        self.snapshot.taken_at_unix_ms
    }

    fn all_groups_listed(&mut self, _: Handle) -> bool {
        self.snapshot.summary.listing_complete
    }

    fn controller(&mut self, _: Handle) -> Option<i32> {
        self.snapshot.cluster.as_ref()?.controller
    }

    fn topic_settings(&mut self, _: Handle, topic: u32) -> Vec<Label> {
        let configs = self.snapshot.topics.get(topic as usize).and_then(|row| row.configs.as_ref());
        configs.map(|configs| labels(&configs.0)).unwrap_or_default()
    }

    fn brokers(&mut self, _: Handle) -> Vec<data::Broker> {
        convert_rows(&self.snapshot.brokers, |row| data::Broker {
            id: row.id,
            address: row.address.to_string(),
            rack: row.rack.as_deref().map(str::to_owned),
            answering: row.responding,
        })
    }

    fn topics(&mut self, _: Handle) -> Vec<data::Topic> {
        convert_rows(&self.snapshot.topics, |row| data::Topic {
            key: key(&row.kafka_name),
            name: row.name.to_string(),
            labels: labels(&row.labels),
            internal: row.internal,
            partitions: row.partition_count,
            produce_rate: row.produce_rate.map(f64::from),
        })
    }

    fn partitions(&mut self, _: Handle) -> Vec<data::Partition> {
        convert_rows(&self.snapshot.partitions, |row| data::Partition {
            topic: row.topic,
            number: row.number as u32,
            leader: row.leader.map(|leader| leader.broker),
            replicas: row.replicas,
            in_sync: row.in_sync,
            start: row.bounds.start,
            end: row.bounds.end,
            produce_rate: row.produce_rate.map(f64::from),
            newest_stamp_unix_ms: row.newest_timestamp_ms,
        })
    }

    fn groups(&mut self, _: Handle) -> Vec<data::Group> {
        convert_rows(&self.snapshot.groups, |row| data::Group {
            key: key(&row.kafka_name),
            name: row.name.to_string(),
            labels: labels(&row.labels),
            kind: row.group_type.as_str().to_owned(),
            state: row.state.as_deref().map(str::to_owned),
            members: row.member_count,
            status: status(row.trend.status),
            backlog: Backlog { complete: row.complete(), ..backlog(&row.totals, &row.trend) },
        })
    }

    fn members(&mut self, _: Handle) -> Vec<data::Member> {
        convert_rows(&self.snapshot.members, |row| data::Member {
            group: row.group,
            id: row.id.to_string(),
            instance_id: row.instance_id.as_deref().map(str::to_owned),
            client_id: row.client_id.to_string(),
            host: row.host.to_string(),
            status: status(row.trend.status),
            backlog: backlog(&row.totals, &row.trend),
        })
    }

    fn subscriptions(&mut self, _: Handle) -> Vec<data::Subscription> {
        convert_rows(&self.snapshot.subscriptions, |row| data::Subscription {
            key: subscription_key(&self.snapshot, row),
            group: row.group,
            topic: row.topic,
            labels: labels(&row.labels),
            status: status(row.trend.status),
            backlog: backlog(&row.totals, &row.trend),
        })
    }

    fn positions(&mut self, _: Handle) -> Vec<data::Position> {
        self.snapshot.positions().map(|row| position(&self.snapshot, &row)).collect()
    }

    fn positions_of(&mut self, _: Handle, subscription: u32) -> Vec<data::Position> {
        self.snapshot.positions_of(subscription).map(|row| position(&self.snapshot, &row)).collect()
    }

    fn lateness(&mut self, _: Handle, position: u32, seconds: f64, first_offset: u64) -> Option<data::Lateness> {
        if position as usize >= self.snapshot.positions.len() || seconds.is_nan() {
            return None;
        }
        let position = self.snapshot.position(position as usize);
        let mut history = self.context.lateness.lock().unwrap_or_else(PoisonError::into_inner);
        let lateness = history.lateness(&self.snapshot, &position, (seconds * 1e3) as u64, first_offset)?;
        let count = |OffsetCount { at_least, at_most }| data::OffsetCount { at_least, at_most };
        Some(data::Lateness { waiting: count(lateness.waiting), consumed: count(lateness.consumed) })
    }

    fn row_count(&mut self, _: Handle, table: data::Table) -> u32 {
        self.snapshot.count(table.into()) as u32
    }

    fn integers(&mut self, _: Handle, table: data::Table, column: String) -> Option<Vec<i64>> {
        columns::integers(&self.snapshot, table.into(), &column)
    }

    fn floats(&mut self, _: Handle, table: data::Table, column: String) -> Option<Vec<f64>> {
        columns::floats(&self.snapshot, table.into(), &column)
    }

    fn texts(&mut self, _: Handle, table: data::Table, column: String) -> Option<TextColumn> {
        columns::texts(&self.snapshot, table.into(), &column)
    }

    fn label_names(&mut self, _: Handle, table: data::Table) -> Vec<String> {
        columns::label_names(&self.snapshot, table.into())
    }

    fn label_values(&mut self, _: Handle, table: data::Table, name: String) -> TextColumn {
        columns::label_values(&self.snapshot, table.into(), &name)
    }

    fn series_per_row(&mut self, _: Handle, table: data::Table) -> u32 {
        self.context.series_per_row.get(&table.into()).copied().unwrap_or(0)
    }

    fn firing(&mut self, _: Handle) -> Vec<data::FiringAlert> {
        self.context.firing.iter().filter_map(|alert| firing_alert(&self.snapshot, alert)).collect()
    }

    fn drop(&mut self, _: Handle) -> wasmtime::Result<()> {
        Ok(())
    }
}

impl From<data::Table> for Table {
    fn from(table: data::Table) -> Self {
        match table {
            data::Table::Brokers => Self::Broker,
            data::Table::Topics => Self::Topic,
            data::Table::Partitions => Self::Partition,
            data::Table::Groups => Self::Group,
            data::Table::Members => Self::Member,
            data::Table::Subscriptions => Self::Subscription,
            data::Table::Positions => Self::Position,
        }
    }
}

fn firing_alert(snapshot: &Snapshot, alert: &Alert) -> Option<data::FiringAlert> {
    let name = alert.identity.name.to_string();
    if let Subject::Labels(own) = &alert.identity.subject {
        return Some(data::FiringAlert { name, target: None, labels: labels(own) });
    }
    let Row(table, index) = alert.identity.subject.find(snapshot)?;
    let target = match table {
        Table::Broker => Target::Broker,
        Table::Topic => Target::Topic,
        Table::Partition => Target::Partition,
        Table::Group => Target::Group,
        Table::Member => Target::Member,
        Table::Subscription => Target::Subscription,
        Table::Position => Target::Position,
    };
    Some(data::FiringAlert { name, target: Some(target(index)), labels: Vec::new() })
}

fn convert_rows<Source, Wit>(rows: &[Source], convert: impl Fn(&Source) -> Wit) -> Vec<Wit> {
    rows.iter().map(convert).collect()
}

fn position(snapshot: &Snapshot, row: &Position) -> data::Position {
    data::Position {
        subscription: row.subscription,
        partition: row.partition,
        member: row.member,
        commit: row.commit,
        status: status(row.trend.status),
        backlog: backlog(&snapshot.totals_of(row), &row.trend),
    }
}

fn backlog(totals: &Totals, trend: &Trend) -> Backlog {
    Backlog {
        offsets: totals.partial_lag(),
        complete: totals.complete(),
        seconds: trend.time_lag.map(|lag| lag.seconds),
        uncertainty_seconds: trend.time_lag.map(|lag| lag.uncertainty()),
        stalled_seconds: trend.stalled.map(f64::from),
        lost: totals.lost(),
        ahead: totals.ahead(),
        consume_rate: trend.consume_rate.map(f64::from),
        produce_rate: trend.produce_rate.map(f64::from),
        catch_up_seconds: trend.catch_up.map(f64::from),
        retention_headroom_seconds: trend.retention_headroom.map(f64::from),
    }
}

fn labels(labels: &Labels) -> Vec<Label> {
    labels.iter().map(|(name, value)| Label { name: name.to_string(), value: value.to_string() }).collect()
}
