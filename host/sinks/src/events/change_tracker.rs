//! Decides which groups and members get a lag event, by comparing a snapshot with what was last sent.

use std::collections::BTreeMap;

use lagline_engine::Name;
use lagline_engine::model::{CauseKind, Group, Member, Snapshot, Status};

use super::event::Subject;
use super::settings::Settings;

pub(super) struct ChangeTracker {
    settings: Settings,
    /// The state after the last snapshot whose events were all sent. It stays empty unless only changes are sent.
    sent: BTreeMap<Key, State>,
    /// Some of the last snapshot's events may not have arrived, so the next snapshot is sent in full.
    last_send_failed: bool,
}

/// The events that are due for one snapshot.
#[derive(Default)]
pub(super) struct DueEvents {
    pub subjects: Vec<Subject>,
    /// What the output will know once it has received the events.
    states: BTreeMap<Key, State>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    /// The group's name in Kafka, which no plugin changes.
    kafka_name: Name,
    member_id: Option<Name>,
}

/// Everything that counts as a change.
#[derive(Clone, PartialEq)]
struct State {
    /// The group's name as the events show it.
    group_name: Name,
    status: Status,
    lag: Option<u64>,
    /// The number of a group's members, or of a member's partitions.
    size: Option<u32>,
    /// `None` for a member.
    group_state: Option<Name>,
    /// The kind of a group's cause, and whether its trouble has ended.
    cause: Option<(CauseKind, bool)>,
}

impl State {
    fn of_group(group: &Group) -> Self {
        Self {
            group_name: group.name.clone(),
            status: group.trend.status,
            lag: group.totals.lag(),
            size: group.member_count,
            group_state: group.state.clone(),
            cause: group.cause.as_ref().map(|cause| (cause.kind, cause.ended_unix_ms.is_some())),
        }
    }

    fn of_member(member: &Member, group: &Group) -> Self {
        Self {
            group_name: group.name.clone(),
            status: member.trend.status,
            lag: member.totals.lag(),
            size: member.partition_count,
            group_state: None,
            cause: None,
        }
    }
}

impl ChangeTracker {
    pub fn new(settings: Settings) -> Self {
        Self { settings, sent: BTreeMap::new(), last_send_failed: false }
    }

    pub fn due_events(&self, snapshot: &Snapshot) -> DueEvents {
        let mut due = DueEvents::default();
        if self.settings.per_group {
            for (index, group) in (0..).zip(&snapshot.groups) {
                let key = Key { kafka_name: group.kafka_name.clone(), member_id: None };
                self.add_if_due(&mut due, Subject::Group(index), key, State::of_group(group));
            }
        }
        if self.settings.per_instance {
            for (index, member) in snapshot.members.iter().enumerate() {
                let group = &snapshot.groups[member.group as usize];
                let key = Key { kafka_name: group.kafka_name.clone(), member_id: Some(member.id.clone()) };
                self.add_if_due(&mut due, Subject::Member(index), key, State::of_member(member, group));
            }
        }
        self.add_gone(&mut due, snapshot);
        due
    }

    pub fn record_success(&mut self, due: DueEvents) {
        self.sent = due.states;
        self.last_send_failed = false;
    }

    /// Keeps the older state, so that the groups and members that are gone still get their event.
    pub fn record_failure(&mut self) {
        self.last_send_failed = true;
    }

    fn add_if_due(&self, due: &mut DueEvents, subject: Subject, key: Key, state: State) {
        if self.last_send_failed || self.sent.get(&key) != Some(&state) {
            due.subjects.push(subject);
        }
        if self.settings.only_changes {
            due.states.insert(key, state);
        }
    }

    fn add_gone(&self, due: &mut DueEvents, snapshot: &Snapshot) {
        for (key, state) in &self.sent {
            if due.states.contains_key(key) {
                continue;
            }
            if has_unknown_members(snapshot, &key.kafka_name) {
                // The member may still be there, so it is not reported as gone.
                due.states.insert(key.clone(), state.clone());
            } else {
                due.subjects.push(Subject::Gone { group: state.group_name.clone(), member_id: key.member_id.clone() });
            }
        }
    }
}

fn has_unknown_members(snapshot: &Snapshot, kafka_name: &Name) -> bool {
    snapshot.find_group(kafka_name).is_some_and(|index| snapshot.groups[index as usize].member_count.is_none())
}
