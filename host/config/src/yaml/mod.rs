//! Reads YAML. `parser` is the only caller of serde-saphyr, and `json` and `tree` are the two forms that it fills.

pub mod json;
pub mod parser;
pub mod tree;
