//! Parsers for flags' values. Each error says what is accepted.

use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;
use regex::Regex;

const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 3600);
const MAX_CLIENT_ID_BYTES: usize = 1024;

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration =
        humantime::parse_duration(text).ok().filter(|it| (Duration::from_millis(1)..=MAX_DURATION).contains(it));
    duration.ok_or("expected a duration from 1ms to a year, with its unit, such as 500ms, 10s or 1m30s")
}

/// Also takes 0.
pub fn duration_or_zero(text: &str) -> Result<Duration, &'static str> {
    if humantime::parse_duration(text) == Ok(Duration::ZERO) { Ok(Duration::ZERO) } else { duration(text) }
}

pub fn flag(text: &str) -> Result<bool, &'static str> {
    text.to_ascii_lowercase().parse().map_err(|_| "expected true or false")
}

pub fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.001..=0.4).contains(share)).ok_or("expected a number from 0.001 to 0.4")
}

pub fn size(text: &str) -> Result<ByteSize, &'static str> {
    text.parse().ok().filter(|&size| size > ByteSize(0)).ok_or("expected a size above 0, such as 512KiB or 64MiB")
}

pub fn count(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("expected a whole number from 1 to 4294967295")
}

pub fn level(text: &str) -> Result<tracing::Level, &'static str> {
    let known = ["debug", "info", "warn", "error"].into_iter().find(|level| level.eq_ignore_ascii_case(text));
    known.and_then(|level| level.parse().ok()).ok_or("expected debug, info, warn or error")
}

pub fn client_id(text: &str) -> Result<String, String> {
    let fits = (1..=MAX_CLIENT_ID_BYTES).contains(&text.len());
    if fits { Ok(text.to_owned()) } else { Err(format!("expected 1 to {MAX_CLIENT_ID_BYTES} bytes of text")) }
}

/// `None` for the empty pattern, which counts as not given: as an exclusion it would remove everything.
#[derive(Clone)]
pub struct Pattern(pub Option<Regex>);

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let regex = (!text.is_empty()).then(|| Regex::new(text)).transpose();
        regex
            .map(Self)
            .map_err(|error| format!("expected a regular expression in RE2 syntax, such as ^(orders|pay)-\n{error}"))
    }
}

pub fn label(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    lagline_engine::decisions::check_label_name(name).map_err(|why| why.to_string())?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn sha256(text: &str) -> Result<String, &'static str> {
    let is_sound = text.len() == 64 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_sound.then(|| text.to_ascii_lowercase()).ok_or("expected 64 hexadecimal digits, as sha256sum prints them")
}

pub fn speed(text: &str) -> Result<f64, &'static str> {
    let speed = if text == "max" { Some(f64::INFINITY) } else { text.parse().ok().filter(|&speed| speed >= 0.001) };
    speed.ok_or("expected a number from 0.001 up, or max")
}
