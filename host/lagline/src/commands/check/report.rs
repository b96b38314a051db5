//! Prints the lines of `lagline check`, and counts its failures.

use std::fmt::Display;

use lagline_engine::model::escape_controls;

use crate::terminal::print_line;

#[derive(Default)]
pub struct Report {
    pub failures: usize,
}

impl Report {
    pub fn ok(&self, what: impl Display) {
        print_entry("ok", what);
    }

    /// Reports something worth knowing that does not stop lagline from running.
    pub fn note(&self, what: impl Display) {
        print_entry("note", what);
    }

    pub fn fail(&mut self, reason: impl Display) {
        self.failures += 1;
        print_entry("FAIL", reason);
    }
}

fn print_entry(verdict: &str, text: impl Display) {
    let lines = Vec::from_iter(text.to_string().lines().map(escape_controls));
    print_line(format!("  {verdict:<6}{}", lines.join("\n        ")));
}

/// Returns "1 topic", "2 topics" and so on.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
