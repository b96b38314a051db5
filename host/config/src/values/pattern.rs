//! A regular expression as a setting's value.

use std::str::FromStr;

use regex::{Regex, RegexBuilder};

use crate::compat::go_regex;

/// The limit for a compiled expression. A repeated Unicode class takes far more memory here than in Go.
const MAX_COMPILED_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub struct Pattern(Regex);

impl Pattern {
    /// A pattern that matches only this name.
    pub fn exactly(name: &str) -> Result<Self, regex::Error> {
        Self::compile(&format!("^{}$", regex::escape(name)))
    }

    fn compile(expression: &str) -> Result<Self, regex::Error> {
        RegexBuilder::new(expression).size_limit(MAX_COMPILED_BYTES).build().map(Self)
    }

    pub fn to_regex(&self) -> Regex {
        self.0.clone()
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::compile(&go_regex::translate(text)).map_err(|error| {
            // The error's earlier lines quote the translated expression, which the user has never seen.
            let reason = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
            format!("{reason}; expected a regular expression in Go's syntax, such as ^(orders|pay)-")
        })
    }
}
