//! The content of a lag event.

use lagline_engine::Name;
use lagline_engine::model::Labels;
use lagline_export::catalogue::Selection;
use lagline_export::json;
use lagline_export::views::{Figures, Group, Instance, Views};
use serde::Serialize;

/// What an event is about.
pub(super) enum Subject {
    /// An index into the snapshot's groups.
    Group(u32),
    /// An index into the snapshot's members.
    Member(usize),
    /// A group or a member that the snapshot no longer has.
    Gone { group: Name, member_id: Option<Name> },
}

/// Most fields are nested under `lagline`, because `group`, `host` and `labels` mean other things to Elasticsearch.
#[derive(Serialize)]
pub(super) struct Event<'a> {
    #[serde(rename = "@timestamp")]
    timestamp: String,
    pub message: String,
    pub lagline: Fields<'a>,
}

#[derive(Serialize)]
pub(super) struct Fields<'a> {
    cluster: Option<&'a str>,
    cluster_labels: &'a Labels,
    #[serde(flatten)]
    details: Details<'a>,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Details<'a> {
    Group(Box<Group<'a>>),
    Instance {
        labels: &'a Labels,
        #[serde(flatten)]
        instance: Box<Instance<'a>>,
    },
    Gone {
        group: &'a str,
        member_id: Option<&'a str>,
    },
}

impl<'a> Event<'a> {
    pub fn new(subject: &'a Subject, views: &Views<'a>, selection: &'a Selection) -> Self {
        let snapshot = views.snapshot;
        let details = match subject {
            Subject::Group(index) => Details::Group(Box::new(views.group(*index))),
            Subject::Member(index) => {
                let group = &snapshot.groups[snapshot.members[*index].group as usize];
                Details::Instance { labels: &group.labels, instance: Box::new(views.instance(*index)) }
            }
            Subject::Gone { group, member_id } => Details::Gone { group, member_id: member_id.as_deref() },
        };
        let cluster = selection.cluster_name.as_deref().or(snapshot.cluster_id.as_deref());
        Self {
            timestamp: json::time(snapshot.taken_at_unix_ms),
            message: details.message(),
            lagline: Fields { cluster, cluster_labels: &selection.labels, details },
        }
    }
}

impl Details<'_> {
    fn message(&self) -> String {
        match self {
            Self::Group(group) => {
                let cause = group.cause.as_ref().map_or(String::new(), |cause| format!(", cause {}", cause.kind));
                format!("group {}: {}{cause}", group.group, status_and_lag(&group.figures))
            }
            Self::Instance { instance, .. } => {
                format!("{} in group {}: {}", instance.member_id, instance.group, status_and_lag(&instance.figures))
            }
            Self::Gone { group, member_id: None } => format!("group {group}: gone"),
            Self::Gone { group, member_id: Some(member_id) } => format!("{member_id} in group {group}: gone"),
        }
    }
}

fn status_and_lag(figures: &Figures) -> String {
    match figures.lag {
        Some(lag) => format!("{}, lag {lag}", figures.status),
        None => figures.status.to_owned(),
    }
}
