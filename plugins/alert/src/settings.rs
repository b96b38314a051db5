//! Reads the settings, and refuses a mistake by its key.

use std::collections::BTreeMap;

use common::{LabelName, Level, List, Selector, Span, StatusName, Text};
use serde::Deserialize;
use serde_json::json;

use crate::rule::{Rule, Test, Threshold};
use crate::template::Template;

/// lagline's own limits, checked here so that the mistake shows before an alert is due.
const MAX_NAME_BYTES: usize = 128;
const MAX_LABELS: usize = 31;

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
    seconds: Option<Above<Span>>,
    headroom: Option<Below>,
    status: Option<List<StatusName>>,
    r#for: Option<Span>,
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
#[serde(deny_unknown_fields, expecting = "the keys `above` and, if wanted, `clear`")]
struct Above<T> {
    above: T,
    clear: Option<T>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys `below` and, if wanted, `clear`")]
struct Below {
    below: Span,
    clear: Option<Span>,
}

fn default_rules() -> serde_json::Result<Vec<RuleSettings>> {
    // One rule for both, or a consumer in a crash loop would page at every turn.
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
    pub fn compile(self) -> lagline_plugin::Result<Vec<Rule>> {
        let defaults = if self.default_rules.unwrap_or(self.rules.is_none()) { default_rules()? } else { Vec::new() };
        let mut rules = defaults.into_iter().map(RuleSettings::compile).collect::<Result<Vec<_>, _>>()?;
        for (at, rule) in self.rules.into_iter().flatten().enumerate() {
            if rules.iter().any(|earlier| earlier.name == rule.name) {
                return Err(format!("rules[{at}].name: another rule is called {:?}", rule.name).into());
            }
            rules.push(rule.compile().map_err(|why| format!("rules[{at}].{why}"))?);
        }
        Ok(rules)
    }
}

impl RuleSettings {
    fn compile(self) -> Result<Rule, String> {
        if self.name.trim().is_empty() || self.name.len() > MAX_NAME_BYTES {
            return Err(format!("name: expected 1 to {MAX_NAME_BYTES} bytes of text"));
        }
        let level = match self.per {
            Per::Group => Level::Group,
            Per::Subscription => Level::Subscription,
            Per::Partition => Level::Position,
        };
        self.r#match.check(level).map_err(|why| format!("match.{why}"))?;
        let (tests, mut annotations) = (self.tests()?, templates("annotations", self.annotations)?);
        if annotations.iter().all(|(name, _)| name != "summary") {
            let summary = "${group} on ${topic}: ${status}, ${offsets} offsets and ${time} behind";
            annotations.push(("summary".to_owned(), Text(summary.to_owned()).try_into()?));
        }
        let for_seconds = self.r#for.map_or(0, |span| span.0.as_secs_f64().ceil() as u32);
        let (name, selector, only_seen_at_work) = (self.name, self.r#match, self.only_seen_at_work);
        let labels = templates("labels", self.labels)?;
        Ok(Rule { name, level, selector, tests, for_seconds, only_seen_at_work, labels, annotations })
    }

    fn tests(&self) -> Result<Vec<Test>, String> {
        let threshold = |to_fire, to_clear: Option<f64>| Threshold { to_fire, to_clear: to_clear.unwrap_or(to_fire) };
        let seconds = |span: Span| span.0.as_secs_f64();
        let tests = [
            self.status.as_ref().map(|statuses| Test::Status(statuses.0.iter().map(|status| status.0).collect())),
            self.offsets
                .as_ref()
                .map(|it| Test::OffsetsAbove(threshold(it.above as f64, it.clear.map(|it| it as f64)))),
            self.seconds.as_ref().map(|it| Test::SecondsAbove(threshold(seconds(it.above), it.clear.map(seconds)))),
            self.headroom.as_ref().map(|it| Test::HeadroomBelow(threshold(seconds(it.below), it.clear.map(seconds)))),
        ];
        let tests: Vec<_> = tests.into_iter().flatten().collect();
        let mistake = tests.iter().find_map(|test| match test {
            Test::Status(statuses) if statuses.is_empty() => Some("status: name at least one"),
            Test::OffsetsAbove(it) if it.to_clear > it.to_fire => Some("offsets.clear: must not be over `above`"),
            Test::SecondsAbove(it) if it.to_clear > it.to_fire => Some("seconds.clear: must not be over `above`"),
            Test::HeadroomBelow(it) if it.to_clear < it.to_fire => Some("headroom.clear: must not be under `below`"),
            _ => None,
        });
        let untested =
            tests.is_empty().then_some("name: the rule tests nothing: add offsets, seconds, headroom or status");
        mistake.or(untested).map_or(Ok(tests), |mistake| Err(mistake.to_owned()))
    }
}

fn templates(key: &str, given: BTreeMap<LabelName, Template>) -> Result<Vec<(String, Template)>, String> {
    if given.len() > MAX_LABELS {
        return Err(format!("{key}: there may be at most {MAX_LABELS}"));
    }
    Ok(given.into_iter().map(|(name, template)| (name.0, template)).collect())
}
