//! Reads a test's settings from environment variables.

/// Reads a number from an environment variable. Tests use this to offer a longer run.
pub fn number_from(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().unwrap())
}
