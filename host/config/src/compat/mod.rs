//! What lagline accepts only so that it can replace kafka_exporter or koffset without a change to the deployment.

pub mod go_duration;
pub mod go_regex;
pub mod ignored_flags;
pub mod kingpin;
pub mod koffset;
pub mod other_files;
pub mod variables;
