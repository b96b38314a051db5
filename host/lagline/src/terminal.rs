//! Formats and prints a command's results to standard output.

use std::fmt::Display;
use std::io::Write;

/// Unlike `println!`, this does not panic when the reader has closed the pipe, as `head` does.
pub fn print_line(text: impl Display) {
    _ = writeln!(std::io::stdout(), "{text}");
}

/// Formats a time in at most two units, such as `2h05m`.
pub fn format_seconds(seconds: f64) -> String {
    match seconds.round() as u64 {
        0 if seconds == 0.0 => "0s".to_owned(),
        ..10 => format!("{seconds:.1}s"),
        whole @ ..60 => format!("{whole}s"),
        whole @ ..3_600 => format!("{}m{:02}s", whole / 60, whole % 60),
        whole @ ..86_400 => format!("{}h{:02}m", whole / 3_600, whole / 60 % 60),
        whole => format!("{}d{:02}h", whole / 86_400, whole / 3_600 % 24),
    }
}
