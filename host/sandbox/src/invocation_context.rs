//! What an invocation of a plugin gets besides the snapshot.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use lagline_engine::alerts::Alert;
use lagline_engine::lateness::LatenessHistory;
use lagline_engine::model::{Input, Labels, Table};

/// The bytes that a plugin saved. The host keeps them when it replaces the plugin's instance.
pub type State = Arc<[u8]>;

#[derive(Clone, Debug, Default)]
pub struct Context {
    /// The plugin's own alerts that are firing.
    pub firing: Vec<Arc<Alert>>,
    pub series_per_row: BTreeMap<Table, u32>,
    /// The labels that the outputs add to every series of the cluster.
    pub constant_labels: Labels,
    /// The plugin's own inputs.
    pub inputs: Vec<Input>,
    /// The caller keeps this from one snapshot to the next.
    pub lateness: Arc<Mutex<LatenessHistory>>,
}
