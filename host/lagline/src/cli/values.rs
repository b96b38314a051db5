//! Parsers for flags' values. Each error says what is accepted.

use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;
use lagline_engine::Name;
use lagline_engine::cluster::GroupKind;
use regex::{Regex, RegexBuilder};

use super::go_regex;

pub const LONGEST_DURATION: &str = "365d";
const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 3600);
/// Once compiled. A repeated Unicode class takes far more here than in Go.
const MAX_REGEX_BYTES: usize = 64 << 20;
const MAX_CLIENT_ID_BYTES: usize = 1024;

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    // Go also writes `+1s` and `.5s`.
    let text = text.strip_prefix('+').unwrap_or(text);
    let text = if text.starts_with('.') { &format!("0{text}") } else { text };
    let duration =
        lagline_files::parse_duration(text).filter(|it| (Duration::from_millis(1)..=MAX_DURATION).contains(it));
    duration.ok_or("expected a duration from 1ms to a year, with its unit, such as 500ms, 10s or 1m30s")
}

/// Also takes 0.
pub fn duration_or_zero(text: &str) -> Result<Duration, &'static str> {
    if lagline_files::parse_duration(text) == Some(Duration::ZERO) { Ok(Duration::ZERO) } else { duration(text) }
}

pub fn duration_between(least: Duration, most: Duration) -> impl Fn(&str) -> Result<Duration, String> + Clone {
    move |text| {
        let [from, to] = [least, most].map(humantime::format_duration);
        duration(text)
            .ok()
            .filter(|it| (least..=most).contains(it))
            .ok_or(format!("expected a duration from {from} to {to}"))
    }
}

/// As Kafka allows it.
pub fn topic(text: &str) -> Result<Name, &'static str> {
    let is_sound = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    let fits = (1..=249).contains(&text.len()) && !matches!(text, "." | "..");
    (is_sound && fits).then(|| text.into()).ok_or("expected up to 249 letters, digits, dots, dashes and underscores")
}

pub fn group_type(text: &str) -> Result<GroupKind, &'static str> {
    GroupKind::named(text.trim()).ok_or("expected classic, consumer, share or streams")
}

pub fn flag(text: &str) -> Result<bool, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "t" | "1" => Ok(true),
        "false" | "no" | "off" | "f" | "0" => Ok(false),
        _ => Err("expected true or false"),
    }
}

pub fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.001..=0.4).contains(share)).ok_or("expected a number from 0.001 to 0.4")
}

pub fn size(text: &str) -> Result<ByteSize, &'static str> {
    text.parse().ok().filter(|&size| size > ByteSize(0)).ok_or("expected a size above 0, such as 512KiB or 64MiB")
}

pub fn seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.parse().ok().or_else(|| Some(duration(text).ok()?.as_secs_f64()));
    seconds.filter(|it: &f64| it.is_finite() && *it >= 0.0).ok_or("expected a number of seconds, such as 30 or 0.5")
}

pub fn count(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("expected a whole number from 1 to 4294967295")
}

pub fn level(text: &str) -> Result<tracing::Level, &'static str> {
    let text = if text.eq_ignore_ascii_case("warning") { "warn" } else { text };
    let known = ["debug", "info", "warn", "error"].into_iter().find(|level| level.eq_ignore_ascii_case(text));
    known.and_then(|level| level.parse().ok()).ok_or("expected debug, info, warn or error")
}

pub fn client_id(text: &str) -> Result<String, String> {
    let fits = (1..=MAX_CLIENT_ID_BYTES).contains(&text.len());
    if fits { Ok(text.to_owned()) } else { Err(format!("expected 1 to {MAX_CLIENT_ID_BYTES} bytes of text")) }
}

#[derive(Clone)]
pub struct Pattern(pub Regex);

impl Pattern {
    pub fn exactly(name: &str) -> Result<Self, regex::Error> {
        RegexBuilder::new(&format!("^{}$", regex::escape(name))).size_limit(MAX_REGEX_BYTES).build().map(Self)
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        RegexBuilder::new(&go_regex::translate(text)).size_limit(MAX_REGEX_BYTES).build().map(Self).map_err(|error| {
            // The lines before it quote the translation.
            let why = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
            format!("{why}; expected a regular expression in Go's syntax, such as ^(orders|pay)-")
        })
    }
}

pub fn label(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    lagline_engine::decisions::check_label_name(name).map_err(|why| why.to_string())?;
    Ok((name.to_owned(), value.to_owned()))
}

/// An item without a value is no label. kafka_exporter accepts one, so it draws only a warning.
pub fn constant_label(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    let name = name.trim();
    if !value.is_empty() {
        lagline_engine::decisions::check_well_formed(name).map_err(|why| why.to_string())?;
    }
    if !value.is_empty()
        && ["address", "consumergroup", "id", "le", "partition", "partition_id", "topic"].contains(&name)
    {
        return Err(format!("the series already have the label {name:?}: choose another name"));
    }
    Ok((name.to_owned(), value.to_owned()))
}

pub fn property(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE, such as socket.timeout.ms=30000")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

/// As RFC 7628 has them.
pub fn extension(text: &str) -> Result<(String, String), &'static str> {
    let is_sound = |(name, value): &(&str, &str)| {
        let is_name = !name.is_empty() && *name != "auth" && name.bytes().all(|byte| byte.is_ascii_alphabetic());
        is_name && !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ')
    };
    let pair = text.trim().split_once('=').filter(is_sound).map(|(name, value)| (name.to_owned(), value.to_owned()));
    pair.ok_or("expected NAME=VALUE, with a name of letters only, such as logicalCluster=lkc-abc123")
}

pub fn sha256(text: &str) -> Result<String, &'static str> {
    let is_sound = text.len() == 64 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_sound.then(|| text.to_ascii_lowercase()).ok_or("expected 64 hexadecimal digits, as sha256sum prints them")
}

pub fn speed(text: &str) -> Result<f64, &'static str> {
    let speed = if text.eq_ignore_ascii_case("max") {
        Some(f64::INFINITY)
    } else {
        text.parse().ok().filter(|&speed| speed >= 0.001)
    };
    speed.ok_or("expected a number from 0.001 up, or max")
}
