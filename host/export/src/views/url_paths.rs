//! Writes the name of a group or a topic as a segment of a URL's path, and reads it back.

use std::borrow::Cow;
use std::collections::HashSet;

use lagline_engine::model::{Group, Labels, Topic};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// A longer name gets an alias, because proxies reject long URLs.
const MAX_NAME_BYTES: usize = 500;

/// Clients and proxies drop an empty segment, `.` and `..`, so these names get a `~` in front. A name that is one of
/// these with tildes in front gets another `~`, so that no two names have the same segment.
fn needs_tilde(name: &str) -> bool {
    matches!(name.trim_start_matches('~'), "" | "." | "..")
}

pub fn segment_for(name: &str) -> String {
    format!("{}{}", if needs_tilde(name) { "~" } else { "" }, utf8_percent_encode(name, ESCAPED))
}

/// Reverses [`segment_for`], for a segment that is already percent-decoded.
pub fn name_in(segment: &str) -> &str {
    segment.strip_prefix('~').filter(|rest| needs_tilde(rest)).unwrap_or(segment)
}

/// A row that a URL can address: a group or a topic.
pub trait Addressee {
    /// Returns the row's name, its name in Kafka before any plugin changed that, and its labels.
    fn naming(&self) -> (&str, &str, &Labels);

    /// The segment that replaces a name that is too long, or that a plugin gave to several rows.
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

/// Gives the path segments for the rows of one table.
pub(super) struct UrlPaths<'a> {
    duplicate_names: HashSet<&'a str>,
}

impl<'a> UrlPaths<'a> {
    pub fn of(rows: &'a [impl Addressee]) -> Self {
        let mut duplicate_names = HashSet::new();
        // Names are unique in Kafka, so only a plugin's renaming can make duplicates.
        let any_renamed = rows.iter().map(Addressee::naming).any(|(name, kafka_name, _)| name != kafka_name);
        if any_renamed {
            let mut seen = HashSet::new();
            for (name, ..) in rows.iter().map(Addressee::naming) {
                if !seen.insert(name) {
                    duplicate_names.insert(name);
                }
            }
        }
        Self { duplicate_names }
    }

    pub fn segment_of(&self, row: &'a impl Addressee) -> Cow<'a, str> {
        let (name, ..) = row.naming();
        if name.len() > MAX_NAME_BYTES || self.duplicate_names.contains(name) {
            row.alias().into()
        } else if needs_tilde(name) {
            segment_for(name).into()
        } else {
            utf8_percent_encode(name, ESCAPED).into()
        }
    }
}
