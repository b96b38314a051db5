//! Parses durations, sizes, numbers and names.

use std::time::Duration;

use bytesize::ByteSize;
use lagline_engine::Name;
use lagline_engine::model::GroupType;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;
use tracing::Level;

use crate::compat::go_duration;

pub const LONGEST_DURATION: &str = "365d";
const MIN_DURATION: Duration = Duration::from_millis(1);
const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 3600);
const MAX_IDENTIFIER_BYTES: usize = 1024;

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    match lagline_files::parse_duration(&go_duration::translate(text)) {
        Some(duration) if (MIN_DURATION..=MAX_DURATION).contains(&duration) => Ok(duration),
        _ => Err("expected a duration from 1ms to a year, with its unit, such as 500ms, 10s or 1m30s"),
    }
}

pub fn duration_or_zero(text: &str) -> Result<Duration, &'static str> {
    if lagline_files::parse_duration(text) == Some(Duration::ZERO) { Ok(Duration::ZERO) } else { duration(text) }
}

pub fn duration_between(min: Duration, max: Duration) -> impl Fn(&str) -> Result<Duration, String> + Clone {
    move |text| match duration(text) {
        Ok(duration) if (min..=max).contains(&duration) => Ok(duration),
        _ => Err(format!(
            "expected a duration from {} to {}",
            humantime::format_duration(min),
            humantime::format_duration(max)
        )),
    }
}

/// Parses a number of seconds, or a duration with its unit.
pub fn seconds(text: &str) -> Result<f64, &'static str> {
    match text.parse::<f64>().or_else(|_| duration(text).map(|duration| duration.as_secs_f64())) {
        Ok(seconds) if seconds.is_finite() && seconds >= 0.0 => Ok(seconds),
        _ => Err("expected a number of seconds, such as 30 or 0.5"),
    }
}

/// Parses a date and a time, which are in UTC unless they have an offset.
pub fn unix_ms(text: &str) -> Result<u64, &'static str> {
    let text = text.trim();
    let time = OffsetDateTime::parse(text, &Rfc3339).or_else(|_| OffsetDateTime::parse(&format!("{text}Z"), &Rfc3339));
    let unix_ms = time.ok().and_then(|time| (time.unix_timestamp_nanos() / 1_000_000).try_into().ok());
    unix_ms.ok_or("expected a date and a time with seconds, such as 2026-01-31T02:00:00Z or 2026-01-31T03:00:00+01:00")
}

pub fn size(text: &str) -> Result<ByteSize, &'static str> {
    match text.parse() {
        Ok(ByteSize(bytes)) if bytes > 0 => Ok(ByteSize(bytes)),
        _ => Err("expected a size above 0, such as 512KiB or 64MiB"),
    }
}

pub fn count(text: &str) -> Result<u32, &'static str> {
    match text.parse() {
        Ok(count) if count > 0 => Ok(count),
        _ => Err("expected a whole number from 1 to 4294967295"),
    }
}

pub fn fraction(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(fraction) if (0.001..=0.4).contains(&fraction) => Ok(fraction),
        _ => Err("expected a number from 0.001 to 0.4"),
    }
}

pub fn speed(text: &str) -> Result<f64, &'static str> {
    if text.eq_ignore_ascii_case("max") {
        return Ok(f64::INFINITY);
    }
    match text.parse() {
        Ok(speed) if speed >= 0.001 => Ok(speed),
        _ => Err("expected a number from 0.001 up, or max"),
    }
}

pub fn boolean(text: &str) -> Result<bool, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "t" | "1" => Ok(true),
        "false" | "no" | "off" | "f" | "0" => Ok(false),
        _ => Err("expected true or false"),
    }
}

pub fn log_level(text: &str) -> Result<Level, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "debug" => Ok(Level::DEBUG),
        "info" => Ok(Level::INFO),
        "warn" | "warning" => Ok(Level::WARN),
        "error" => Ok(Level::ERROR),
        _ => Err("expected debug, info, warn or error"),
    }
}

/// Accepts the topic names that Kafka accepts.
pub fn topic(text: &str) -> Result<Name, &'static str> {
    let has_legal_characters = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if !has_legal_characters || !(1..=249).contains(&text.len()) || matches!(text, "." | "..") {
        return Err("expected up to 249 letters, digits, dots, dashes and underscores");
    }
    Ok(text.into())
}

/// Parses a client id or a group id.
pub fn identifier(text: &str) -> Result<String, String> {
    if !(1..=MAX_IDENTIFIER_BYTES).contains(&text.len()) {
        return Err(format!("expected 1 to {MAX_IDENTIFIER_BYTES} bytes of text"));
    }
    Ok(text.to_owned())
}

pub fn group_type(text: &str) -> Result<GroupType, &'static str> {
    GroupType::named(text.trim()).ok_or("expected classic, consumer, share, streams or external")
}

pub fn sha256(text: &str) -> Result<String, &'static str> {
    if text.len() != 64 || !text.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err("expected 64 hexadecimal digits, as sha256sum prints them");
    }
    Ok(text.to_ascii_lowercase())
}
