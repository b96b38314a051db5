//! The entry point to the views of one snapshot. `groups` and `topics` add the methods that build each view.

use std::borrow::Cow;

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

    pub fn group_path(&self, group: u32) -> Cow<'a, str> {
        self.group_paths.segment_of(&self.snapshot.groups[group as usize])
    }

    pub fn topic_path(&self, topic: u32) -> Cow<'a, str> {
        self.topic_paths.segment_of(&self.snapshot.topics[topic as usize])
    }
}
