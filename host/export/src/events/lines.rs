//! Which events are due, and what each says.

use std::collections::BTreeMap;

use lagline_engine::Name;
use lagline_engine::snapshot::{Labels, Status};
use serde::Serialize;

use super::Settings;
use crate::catalogue::Selection;
use crate::json;
use crate::views::{Group, Instance, Views};

/// All but two fields are under `lagline`, since `group`, `host` and `labels` mean other things to Elasticsearch.
#[derive(Serialize)]
pub(crate) struct Event<'a> {
    #[serde(rename = "@timestamp")]
    timestamp: String,
    pub message: String,
    pub lagline: Fields<'a>,
}

#[derive(Serialize)]
pub(crate) struct Fields<'a> {
    cluster: Option<&'a str>,
    cluster_labels: &'a Labels,
    #[serde(flatten)]
    subject: Subject<'a>,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Subject<'a> {
    Group(Group<'a>),
    Instance {
        labels: &'a Labels,
        #[serde(flatten)]
        instance: Instance<'a>,
    },
    Gone {
        group: &'a str,
        member_id: Option<&'a str>,
    },
}

pub(super) enum Row {
    Group(u32),
    Member(usize),
    /// A group's name, and a member's id.
    Gone(Name, Option<Name>),
}

/// By the group's name in Kafka and the member's id: the name shown, and all that counts as a change.
type Told = BTreeMap<(Name, Option<Name>), (Name, (Status, Option<u64>, Option<u32>, Option<Name>))>;

pub(super) struct Teller {
    settings: Settings,
    /// Empty unless only changes are told.
    told: Told,
    /// Some of the last events may not have arrived.
    is_unsure: bool,
}

impl Teller {
    pub fn new(settings: Settings) -> Self {
        Self { settings, told: Told::new(), is_unsure: false }
    }

    /// Also returns what to [remember](Self::remember) once they are sent.
    pub fn due(&self, Views { snapshot, .. }: &Views) -> (Vec<Row>, Told) {
        let Settings { of_groups, of_instances, only_changes } = self.settings;
        let groups = (0..).zip(&snapshot.groups).filter(|_| of_groups).map(|(at, it)| {
            (Row::Group(at), it, None, (it.trend.status, it.totals.lag(), it.member_count, it.state.clone()))
        });
        let members = snapshot.members.iter().enumerate().filter(|_| of_instances).map(|(at, it)| {
            let standing = (it.trend.status, it.totals.lag(), it.partition_count, None);
            (Row::Member(at), &snapshot.groups[it.group as usize], Some(it.id.clone()), standing)
        });
        let (mut rows, mut told) = (Vec::new(), Told::new());
        for (row, group, member, standing) in groups.chain(members) {
            let (key, value) = ((group.kafka_name.clone(), member), (group.name.clone(), standing));
            rows.extend((self.is_unsure || self.told.get(&key) != Some(&value)).then_some(row));
            told.extend(only_changes.then_some((key, value)));
        }
        for (key @ (group, member), value) in &self.told {
            let group =
                snapshot.groups.binary_search_by_key(&group, |it| &it.kafka_name).map(|at| &snapshot.groups[at]);
            match group {
                _ if told.contains_key(key) => {}
                // Its members are unknown, not gone.
                Ok(group) if group.member_count.is_none() => _ = told.insert(key.clone(), value.clone()),
                _ => rows.push(Row::Gone(value.0.clone(), member.clone())),
            }
        }
        (rows, told)
    }

    /// After a failure the old rows stand, so that those that are gone are still told of.
    pub fn remember(&mut self, told: Told, all_were_sent: bool) {
        self.is_unsure = !all_were_sent;
        if all_were_sent {
            self.told = told;
        }
    }
}

impl Row {
    pub fn event<'a>(&'a self, views: &Views<'a>, selection: &'a Selection) -> Event<'a> {
        let snapshot = views.snapshot;
        let subject = match *self {
            Self::Group(at) => Subject::Group(views.group(at)),
            Self::Member(at) => Subject::Instance {
                labels: &snapshot.groups[snapshot.members[at].group as usize].labels,
                instance: views.instance(at),
            },
            Self::Gone(ref group, ref member) => Subject::Gone { group, member_id: member.as_deref() },
        };
        let (group, member, figures) = match &subject {
            Subject::Group(it) => (it.group, None, Some(&it.figures)),
            Subject::Instance { instance, .. } => (instance.group, Some(instance.member_id), Some(&instance.figures)),
            Subject::Gone { group, member_id } => (*group, *member_id, None),
        };
        let member = member.map_or(String::new(), |id| format!("{id} in "));
        let lag = figures.and_then(|it| it.lag).map_or(String::new(), |lag| format!(", lag {lag}"));
        let message = format!("{member}group {group}: {}{lag}", figures.map_or("gone", |it| it.status));
        let cluster = selection.cluster_name.as_deref().or(snapshot.cluster_id.as_deref());
        let lagline = Fields { cluster, cluster_labels: &selection.labels, subject };
        Event { timestamp: json::time(snapshot.taken_at_unix_ms), message, lagline }
    }
}
