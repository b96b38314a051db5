//! How a name is written in a URL's path.

use std::borrow::Cow;
use std::collections::HashSet;

use lagline_engine::snapshot::{Group, Labels, Topic};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// Proxies refuse long URLs.
const MAX_NAME_BYTES: usize = 500;

/// Clients and proxies drop an empty segment, `.` and `..`. So those get a `~` in front, as do they in turn.
fn needs_tilde(name: &str) -> bool {
    matches!(name.trim_start_matches('~'), "" | "." | "..")
}

pub(crate) fn segment_for(name: &str) -> String {
    format!("{}{}", if needs_tilde(name) { "~" } else { "" }, utf8_percent_encode(name, ESCAPED))
}

/// `segment` is percent-decoded already.
pub(crate) fn name_in(segment: &str) -> &str {
    segment.strip_prefix('~').filter(|rest| needs_tilde(rest)).unwrap_or(segment)
}

pub(crate) trait Addressee {
    /// Its name, its name in Kafka, and its labels.
    fn naming(&self) -> (&str, &str, &Labels);

    /// Stands in for a name that is too long, or that a plugin gave to several rows.
    fn alias(&self) -> String {
        let (name, _, labels) = self.naming();
        let digest = Sha256::digest(format!("{name:?}{labels:?}"));
        digest[..16].iter().fold("~".to_owned(), |alias, byte| format!("{alias}{byte:02x}"))
    }
}

impl Addressee for Group {
    fn naming(&self) -> (&str, &str, &Labels) {
        (&self.name, &self.kafka_name, &self.labels)
    }
}

impl Addressee for Topic {
    fn naming(&self) -> (&str, &str, &Labels) {
        (&self.name, &self.kafka_name, &self.labels)
    }
}

pub(super) struct Paths<'a> {
    shared_names: HashSet<&'a str>,
}

impl<'a> Paths<'a> {
    pub fn of(rows: &'a [impl Addressee]) -> Self {
        let (names, mut seen) = (rows.iter().map(Addressee::naming), HashSet::new());
        let any_renamed = names.clone().any(|(name, kafka_name, _)| name != kafka_name);
        let names = names.take_while(|_| any_renamed).map(|(name, ..)| name);
        Self { shared_names: names.filter(|name| !seen.insert(*name)).collect() }
    }

    pub fn to(&self, row: &'a impl Addressee) -> Cow<'a, str> {
        match row.naming() {
            (name, ..) if name.len() > MAX_NAME_BYTES || self.shared_names.contains(name) => row.alias().into(),
            (name, ..) if needs_tilde(name) => segment_for(name).into(),
            (name, ..) => utf8_percent_encode(name, ESCAPED).into(),
        }
    }
}
