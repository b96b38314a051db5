//! Reads each source of settings (the command line, variables, the settings file) into a layer of validated values.

pub mod command_line;
pub mod file;
pub mod layer;
pub mod missing_switches;
mod names;
pub mod schema;
mod validate;
mod value_type;
pub mod variables;
