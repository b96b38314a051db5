//! Prints a command's results to standard output.

use std::fmt::Display;
use std::io::Write;

/// Unlike `println!`, this does not panic when the reader has closed the pipe, as `head` does.
pub fn print_line(text: impl Display) {
    _ = writeln!(std::io::stdout(), "{text}");
}
