//! Reads each source of settings (the command line, variables, the settings file) into a layer of validated values.

pub mod command_line;
pub mod file;
pub mod layer;
mod names;
pub mod schema;
pub mod missing_switches;
mod validate;
mod value_type;
pub mod variables;
