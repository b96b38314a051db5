//! The trait that a plugin implements, and how a plugin is created from its settings.

use crate::bindings::exports::lagline::plugin::alert::Condition;
use crate::bindings::exports::lagline::plugin::count::Counter;
use crate::bindings::exports::lagline::plugin::derive::Gauge;
use crate::bindings::exports::lagline::plugin::filter::Cut;
use crate::bindings::exports::lagline::plugin::relabel::Edit;
use crate::bindings::exports::lagline::plugin::source::ExternalGroup;
use crate::snapshot::Snapshot;

/// A plugin may return any error, including a string. The operator sees the error's message.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Implement the methods that you need. All methods see the same snapshot, and lagline applies their decisions together
/// or not at all.
///
/// After a failure or a reload, lagline creates the plugin again. Use [`host::save`](crate::host::save) for
/// state that must survive.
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

    /// Returns what to add to the plugin's counters. lagline calls this before `alert`.
    fn count(&mut self, snapshot: &Snapshot) -> Result<Vec<Counter>> {
        Ok(Vec::new())
    }

    /// Returns the offsets of consumers that keep them outside Kafka's groups. lagline calls this before each cycle, if
    /// the operator has granted the plugin one of its [`inputs`](crate::inputs).
    fn source(&mut self) -> Result<Vec<ExternalGroup>> {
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
