//! The settings of the lag events.

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub per_group: bool,
    pub per_instance: bool,
    /// Sends an event only when its group or instance has changed or is gone, instead of after every cycle.
    pub only_changes: bool,
}
