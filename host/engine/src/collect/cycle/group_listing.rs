//! The result of phase 2: every group that was found, with its commits and its description.

use foldhash::HashMap;

use crate::collect::cluster_client::Batch;
use crate::collect::responses::{GroupCommits, GroupDescription, ListedGroup};
use crate::model::{BrokerId, ErrorCause, KafkaError, KafkaErrorKind, Name, Resource};

#[derive(Default)]
pub(super) struct GroupListing {
    pub groups: HashMap<Name, FetchedGroup>,
    /// The groups that have been deleted, or are now of a type that is left out.
    pub gone: Vec<Name>,
    /// The groups that Kafka denied access to in this cycle. They are not in `groups`.
    pub denied: Vec<Name>,
    /// Every coordinator listed all its groups, so no group can be missing.
    pub complete: bool,
    /// How many groups Kafka has, before any filter.
    pub unfiltered_count: usize,
}

impl GroupListing {
    /// The topics on which some group has a commit or an assignment. A topic may appear several times.
    pub fn topics(&self) -> impl Iterator<Item = &Name> {
        self.groups.values().flat_map(|group| group.committed_topics().chain(group.assigned_topics()))
    }
}

/// One coordinator's responses about one group.
pub(super) struct FetchedGroup {
    pub listed: ListedGroup,
    pub coordinator: BrokerId,
    pub commits: Result<GroupCommits, KafkaError>,
    pub description: Result<GroupDescription, KafkaError>,
}

impl FetchedGroup {
    pub fn is_denied(&self) -> bool {
        self.commits.as_ref().is_err_and(is_group_denial) || self.description.as_ref().is_err_and(is_group_denial)
    }

    /// Whether the responses about a group that no broker listed show that it does not exist. A coordinator that is
    /// still loading lists nothing either, but responds to these requests with an error.
    pub fn is_deleted(&self, is_listing_complete: bool) -> bool {
        let shows_no_group = |error: &KafkaError| {
            error.has_cause(ErrorCause::GroupNotFound)
                || (is_listing_complete && error.kind == KafkaErrorKind::Unsupported)
        };
        let has_no_commits = self.commits.as_ref().map_or_else(shows_no_group, |commits| commits.topics.is_empty());
        // Some services describe a group that does not exist as empty.
        let is_empty = |description: &GroupDescription| is_listing_complete && description.members.is_empty();
        has_no_commits && self.description.as_ref().map_or_else(shows_no_group, is_empty)
    }

    fn committed_topics(&self) -> impl Iterator<Item = &Name> {
        let topics = self.commits.as_ref().map_or(&[][..], |commits| &commits.topics);
        topics.iter().map(|commits| &commits.topic)
    }

    /// The topics on which a member is assigned a partition. A topic may appear several times.
    pub fn assigned_topics(&self) -> impl Iterator<Item = &Name> {
        let members = self.description.as_ref().map_or(&[][..], |description| &description.members);
        let assignments = members.iter().flat_map(|member| &member.assignment);
        assignments.filter(|(_, numbers)| !numbers.is_empty()).map(|(topic, _)| topic)
    }
}

pub(super) fn is_group_denial(error: &KafkaError) -> bool {
    error.kind == KafkaErrorKind::Denied(Resource::Group)
}

/// Keeps a failed request from marking its broker as unreachable. A broker that hangs on a request after the commits
/// must still get the refresh, or the lag of those commits would be lost.
pub(super) fn keep_broker_reachable<T>(response: Batch<T>) -> Batch<T> {
    response.map_err(|error| match error.kind {
        KafkaErrorKind::Unsupported => error,
        _ => error.with_kind(KafkaErrorKind::Refused),
    })
}

pub(super) fn empty_description() -> GroupDescription {
    GroupDescription { state: "Empty".into(), assignments_known: true, ..GroupDescription::default() }
}
