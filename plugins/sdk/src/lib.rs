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

mod columns;
mod decisions;
mod facts;
mod figures;
#[doc(hidden)]
pub mod guest;
pub mod host;
mod rows;
mod snapshot;
pub mod testing;

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({ world: "full-plugin", pub_export_macro: true, additional_derives: [PartialEq] });
}

pub use self::bindings::exports::lagline::plugin::alert::Condition;
pub use self::bindings::exports::lagline::plugin::derive::{Gauge, Point};
pub use self::bindings::exports::lagline::plugin::filter::Cut;
pub use self::bindings::exports::lagline::plugin::relabel::{Change, Edit};
pub use self::bindings::lagline::plugin::data::{FiringAlert, Label, Owner, Status, Table, Target};
pub use self::rows::{Backlog, Broker, Group, Member, Partition, Position, Subscription, Topic};
pub use self::snapshot::Snapshot;

/// A plugin may return any error, including a string. The operator sees the error's message.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Implement the methods that you need. All methods see the same snapshot, and lagline applies their decisions together
/// or not at all.
///
/// After a failure or a reload, lagline creates the plugin again. Use [`host::save`] for state that must survive.
#[allow(unused_variables)]
pub trait Plugin: Sized + 'static {
    /// The settings come from the settings file, or from `{}` if there is none. An error names the invalid key.
    type Settings: serde::de::DeserializeOwned;

    /// Creates the plugin. Return an error to reject the settings.
    fn new(settings: Self::Settings) -> Result<Self>;

    /// Returns the rows to remove.
    fn filter(&mut self, snapshot: &Snapshot) -> Result<Vec<Cut>> {
        Ok(Vec::new())
    }

    /// Returns the labels and names to change.
    fn relabel(&mut self, snapshot: &Snapshot) -> Result<Vec<Edit>> {
        Ok(Vec::new())
    }

    /// Returns every condition that holds now. lagline works out which alerts are new and which have resolved.
    fn alert(&mut self, snapshot: &Snapshot) -> Result<Vec<Condition>> {
        Ok(Vec::new())
    }

    /// Returns the gauges to add.
    fn derive(&mut self, snapshot: &Snapshot) -> Result<Vec<Gauge>> {
        Ok(Vec::new())
    }
}

/// The settings type of a plugin that rejects every setting.
#[derive(Debug, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoSettings {}

/// Creates a plugin from settings in JSON, as lagline does.
pub fn configure<P: Plugin>(settings_json: &str) -> Result<P> {
    // Parsing to a value first keeps errors from naming a line and column in JSON that the operator never wrote.
    let value: serde_json::Value = serde_json::from_str(settings_json)?;
    P::new(serde_path_to_error::deserialize(value)?)
}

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
