//! A snapshot's rows as the API, the terminal and the lag events show them.
//!
//! The doc comments on the serialized types and their fields become the descriptions in the OpenAPI document.

pub mod alerts;
mod causes;
mod figures;
mod groups;
mod pagination;
mod scaling;
mod snapshot_views;
mod topics;
mod url_paths;

pub use self::causes::Cause;
pub use self::figures::{Course, Figures};
pub use self::groups::{
    Group, GroupDetail, Instance, InstanceDetail, Position, Subscription, SubscriptionDetail, Unassigned,
};
pub use self::pagination::Window;
pub use self::scaling::Scaling;
pub use self::snapshot_views::Views;
pub use self::topics::{Partition, Topic, TopicDetail};
pub use self::url_paths::{Addressee, name_in, segment_for};
