//! Turns the plugin's settings into rules. Each error starts with the key that is wrong.

use std::collections::BTreeMap;

use common::{DurationSetting, LabelName, OneOrMany, RowKind, Selector, StatusName, Text};
use serde::Deserialize;
use serde_json::json;

use crate::rule::{Criterion, Rule, Threshold, Uncommitted};
use crate::template::Template;

// lagline enforces these limits too. Checking them here reports an error at start-up, before an alert is due.
const MAX_NAME_BYTES: usize = 128;
const MAX_LABELS: usize = 31;

const DEFAULT_SUMMARY: &str = "${group} on ${topic}: ${status}, ${offsets} offsets and ${time} behind";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "the keys `rules` and `default-rules`")]
pub struct Settings {
    rules: Option<Vec<RuleSettings>>,
    default_rules: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a rule with a `name`")]
struct RuleSettings {
    name: String,
    #[serde(default)]
    per: Per,
    #[serde(default)]
    r#match: Selector,
    offsets: Option<Above<u64>>,
    seconds: Option<Above<DurationSetting>>,
    headroom: Option<Below>,
    status: Option<OneOrMany<StatusName>>,
    younger_than: Option<DurationSetting>,
    uncommitted: Option<Uncommitted>,
    #[serde(default)]
    only_readable: bool,
    r#for: Option<DurationSetting>,
    #[serde(default)]
    only_seen_at_work: bool,
    #[serde(default)]
    only_never_seen_at_work: bool,
    #[serde(default)]
    labels: BTreeMap<LabelName, Template>,
    #[serde(default)]
    annotations: BTreeMap<LabelName, Template>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Per {
    Group,
    #[default]
    Subscription,
    Partition,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys `above` and, optionally, `clear`")]
struct Above<T> {
    above: T,
    clear: Option<T>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys `below` and, optionally, `clear`")]
struct Below {
    below: DurationSetting,
    clear: Option<DurationSetting>,
}

fn default_rules() -> serde_json::Result<Vec<RuleSettings>> {
    // Kafka's console consumer leaves a group behind at each run.
    let not_console = json!({ "except": { "group": "^console-consumer-" } });
    serde_json::from_value(json!([
        // One rule covers `stalled` and `stopped`. With two, a consumer in a crash loop would page at every restart.
        {
            "name": "KafkaConsumerStuck",
            "match": not_console,
            "status": ["stalled", "stopped"],
            "uncommitted": "exclude",
            "only-seen-at-work": true,
            "labels": { "severity": "critical" },
            "annotations": { "summary": "${group} is ${status} on ${topic}: no commit for ${stalled}, and ${offsets} offsets wait" },
        },
        {
            "name": "KafkaConsumerLosingData",
            "match": not_console,
            "status": "losing-data",
            "only-seen-at-work": true,
            "labels": { "severity": "critical" },
            "annotations": { "summary": "${group} is losing data on ${topic}: ${lost} offsets were deleted unread" },
        },
        // A sink that flushes each partition by size, or that keeps its offsets elsewhere, looks the same.
        {
            "name": "KafkaConsumerNeverCommitted",
            "match": not_console,
            "uncommitted": "only",
            "labels": { "severity": "warning" },
            "annotations": { "summary": "${group} holds a partition of ${topic} that has records, and has never committed on it" },
        },
        // A dead service and a nightly job look alike until lagline has seen the group at work.
        {
            "name": "KafkaConsumerInactive",
            "match": not_console,
            "status": "stopped",
            "younger-than": "1d",
            "only-never-seen-at-work": true,
            "labels": { "severity": "warning" },
            "annotations": { "summary": "${group} has no members, and its oldest unread record on ${topic} has waited for ${time}" },
        },
        {
            "name": "KafkaConsumerUndecided",
            "match": not_console,
            "status": "unknown",
            "uncommitted": "exclude",
            "only-readable": true,
            "only-seen-at-work": true,
            "for": "15m",
            "labels": { "severity": "warning" },
            "annotations": { "summary": "lagline cannot tell whether ${group} is stuck on ${topic}: records may be waiting" },
        },
    ]))
}

impl Settings {
    pub fn into_rules(self) -> lagline_plugin::Result<Vec<Rule>> {
        let mut rules = Vec::new();
        if self.default_rules.unwrap_or(self.rules.is_none()) {
            for settings in default_rules()? {
                rules.push(settings.into_rule()?);
            }
        }
        for (index, settings) in self.rules.unwrap_or_default().into_iter().enumerate() {
            if rules.iter().any(|earlier| earlier.name == settings.name) {
                return Err(format!("rules[{index}].name: another rule is called {:?}", settings.name).into());
            }
            rules.push(settings.into_rule().map_err(|error| format!("rules[{index}].{error}"))?);
        }
        Ok(rules)
    }
}

impl RuleSettings {
    fn into_rule(self) -> Result<Rule, String> {
        if self.name.trim().is_empty() || self.name.len() > MAX_NAME_BYTES {
            return Err(format!("name: expected 1 to {MAX_NAME_BYTES} bytes of text"));
        }
        let row_kind = match self.per {
            Per::Group => RowKind::Group,
            Per::Subscription => RowKind::Subscription,
            Per::Partition => RowKind::Position,
        };
        self.r#match.validate(row_kind).map_err(|error| format!("match.{error}"))?;
        let has_been_active = match (self.only_seen_at_work, self.only_never_seen_at_work) {
            (true, true) => {
                return Err("only-never-seen-at-work: no group can also meet `only-seen-at-work`".to_owned());
            }
            (true, false) => Some(true),
            (false, true) => Some(false),
            (false, false) => None,
        };
        let criteria = self.criteria()?;
        let mut annotations = templates("annotations", self.annotations)?;
        if !annotations.iter().any(|(name, _)| name == "summary") {
            annotations.push(("summary".to_owned(), Text(DEFAULT_SUMMARY.to_owned()).try_into()?));
        }
        Ok(Rule {
            name: self.name,
            row_kind,
            selector: self.r#match,
            criteria,
            for_seconds: self.r#for.map_or(0, |duration| duration.seconds().ceil() as u32),
            has_been_active,
            labels: templates("labels", self.labels)?,
            annotations,
        })
    }

    fn criteria(&self) -> Result<Vec<Criterion>, &'static str> {
        let mut criteria = Vec::new();
        if let Some(OneOrMany(statuses)) = &self.status {
            if statuses.is_empty() {
                return Err("status: name at least one status");
            }
            criteria.push(Criterion::StatusIn(statuses.iter().map(|status| status.0).collect()));
        }
        if let Some(offsets) = &self.offsets {
            let threshold = Threshold::new(offsets.above as f64, offsets.clear.map(|clear| clear as f64));
            if threshold.to_clear > threshold.to_fire {
                return Err("offsets.clear: must not be greater than `above`");
            }
            criteria.push(Criterion::OffsetsAbove(threshold));
        }
        if let Some(seconds) = &self.seconds {
            let threshold = Threshold::new(seconds.above.seconds(), seconds.clear.map(DurationSetting::seconds));
            if threshold.to_clear > threshold.to_fire {
                return Err("seconds.clear: must not be greater than `above`");
            }
            criteria.push(Criterion::SecondsAbove(threshold));
        }
        if let Some(headroom) = &self.headroom {
            let threshold = Threshold::new(headroom.below.seconds(), headroom.clear.map(DurationSetting::seconds));
            if threshold.to_clear < threshold.to_fire {
                return Err("headroom.clear: must not be less than `below`");
            }
            criteria.push(Criterion::HeadroomBelow(threshold));
        }
        criteria.extend(self.uncommitted.map(Criterion::Uncommitted));
        if matches!(criteria[..], [] | [Criterion::Uncommitted(Uncommitted::Exclude)]) {
            return Err("name: the rule tests nothing: add `offsets`, `seconds`, `headroom` or `status`");
        }
        criteria.extend(self.younger_than.map(|age| Criterion::YoungerThan(age.seconds())));
        if self.only_readable {
            criteria.push(Criterion::Complete);
        }
        Ok(criteria)
    }
}

fn templates(key: &str, by_name: BTreeMap<LabelName, Template>) -> Result<Vec<(String, Template)>, String> {
    if by_name.len() > MAX_LABELS {
        return Err(format!("{key}: a rule may have at most {MAX_LABELS} {key}"));
    }
    Ok(by_name.into_iter().map(|(name, template)| (name.0, template)).collect())
}
