//! Turns the plugin's settings into rules. Each error starts with the key that is wrong.

use std::collections::BTreeMap;

use common::{DurationSetting, LabelName, OneOrMany, RowKind, Selector, StatusName, Text};
use serde::Deserialize;
use serde_json::json;

use crate::rule::{Criterion, Rule, Threshold};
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
    r#for: Option<DurationSetting>,
    #[serde(default)]
    only_seen_at_work: bool,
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
    // One rule covers `stalled` and `stopped`. With two rules, a consumer in a crash loop would page at every restart.
    serde_json::from_value(json!([
        {
            "name": "KafkaConsumerStuck",
            "status": ["stalled", "stopped"],
            "only-seen-at-work": true,
            "labels": { "severity": "critical" },
            "annotations": { "summary": "${group} is ${status} on ${topic}: no commit for ${stalled}, and ${offsets} offsets wait" },
        },
        {
            "name": "KafkaConsumerLosingData",
            "status": "losing-data",
            "only-seen-at-work": true,
            "labels": { "severity": "critical" },
            "annotations": { "summary": "${group} is losing data on ${topic}: ${lost} offsets were deleted unread" },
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
            only_active_groups: self.only_seen_at_work,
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
        if criteria.is_empty() {
            return Err("name: the rule tests nothing: add `offsets`, `seconds`, `headroom` or `status`");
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
