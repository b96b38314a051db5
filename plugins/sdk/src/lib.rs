//! Write a lagline plugin: implement [`Plugin`], and name the type in [`export!`].
//!
//! ```
//! use lagline_plugin::testing::Sample;
//! use lagline_plugin::{Cut, NoSettings, Plugin, Result, Snapshot};
//!
//! struct HideEmptyGroups;
//! lagline_plugin::export!(HideEmptyGroups);
//!
//! impl Plugin for HideEmptyGroups {
//!     type Settings = NoSettings;
//!
//!     fn new(_: NoSettings) -> Result<Self> {
//!         Ok(Self)
//!     }
//!
//!     fn filter(&mut self, snapshot: &Snapshot) -> Result<Vec<Cut>> {
//!         Ok(snapshot.groups().filter(|group| group.member_count() == Some(0)).map(Cut::drop).collect())
//!     }
//! }
//!
//! let mut sample = Sample::new();
//! sample.group("retired").members(0);
//! assert_eq!(HideEmptyGroups.filter(&sample.snapshot()).unwrap().len(), 1);
//! ```

#[doc(hidden)]
pub mod bindings;
mod columns;
mod decisions;
mod facts;
mod figures;
#[doc(hidden)]
pub mod guest;
pub mod host;
pub mod inputs;
mod plugin;
mod rows;
mod snapshot;
pub mod testing;

pub use self::bindings::exports::lagline::plugin::alert::Condition;
pub use self::bindings::exports::lagline::plugin::count::{Counter, Increment};
pub use self::bindings::exports::lagline::plugin::derive::{Gauge, Point};
pub use self::bindings::exports::lagline::plugin::filter::Cut;
pub use self::bindings::exports::lagline::plugin::relabel::{Change, Edit};
pub use self::bindings::exports::lagline::plugin::source::{ExternalGroup, PartitionOffset, TopicOffsets};
pub use self::bindings::lagline::plugin::data::{
    FiringAlert, Label, Lateness, OffsetCount, Owner, Status, Table, Target,
};
pub use self::plugin::{NoSettings, Plugin, Result, configure};
pub use self::rows::{Backlog, Broker, Group, Member, Partition, Position, Subscription, Topic};
pub use self::snapshot::Snapshot;

/// Makes a type that implements [`Plugin`] the plugin of this crate.
#[macro_export]
macro_rules! export {
    ($plugin:ty) => {
        const _: () = {
            // Outside Wasm, these lines only keep the compiler from reporting the plugin as unused.
            #[allow(dead_code)]
            type Exports = $crate::guest::Exports<$plugin>;
            #[cfg(not(target_family = "wasm"))]
            let _ = $crate::configure::<$plugin>;
            #[cfg(target_family = "wasm")]
    $crate::bindings::export!(Exports with_types_in $crate::bindings);
        };
    };
}
