//! The result of phase 2: every group that was found, with its commits and its description.

use foldhash::HashMap;

use crate::collect::responses::{GroupCommits, GroupDescription, ListedGroup};
use crate::model::{BrokerId, KafkaError, KafkaErrorKind, Name, Resource};

#[derive(Default)]
pub(super) struct GroupListing {
    pub groups: HashMap<Name, FetchedGroup>,
    /// The known groups that are missing from their coordinator's complete list.
    pub absent: Vec<Name>,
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
