//! Reads each source of settings (the command line, variables, the settings file) into a layer of validated values.

pub mod command_line;
pub mod file;
pub mod layer;
pub mod missing_switches;
pub mod names;
pub mod schema;
pub mod validate;
pub mod value_type;
pub mod variables;
