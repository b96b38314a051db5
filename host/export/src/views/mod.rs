//! A snapshot's rows as the API, the terminal and the lag events show them. The comments on fields go into the OpenAPI document.

mod figures;
mod groups;
mod paths;
mod topics;
mod window;

use lagline_engine::snapshot::Snapshot;

pub use self::figures::{Course, Figures};
pub use self::groups::{Group, GroupDetail, Instance, InstanceDetail, Position, Subscription, SubscriptionDetail};
use self::paths::Paths;
pub(crate) use self::paths::{Addressee, name_in, segment_for};
pub use self::topics::{Topic, TopicDetail};
pub use self::window::Window;

pub struct Views<'a> {
    pub snapshot: &'a Snapshot,
    group_paths: Paths<'a>,
    topic_paths: Paths<'a>,
}

impl<'a> Views<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, group_paths: Paths::of(&snapshot.groups), topic_paths: Paths::of(&snapshot.topics) }
    }
}
