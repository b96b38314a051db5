//! The entry point to the views of one snapshot. `groups` and `topics` add the methods that build each view.

use lagline_engine::model::Snapshot;

use super::url_paths::UrlPaths;

pub struct Views<'a> {
    pub snapshot: &'a Snapshot,
    pub(super) group_paths: UrlPaths<'a>,
    pub(super) topic_paths: UrlPaths<'a>,
}

impl<'a> Views<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, group_paths: UrlPaths::of(&snapshot.groups), topic_paths: UrlPaths::of(&snapshot.topics) }
    }
}
