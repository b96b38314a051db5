//! Turns the plugin's settings into rules. Each error starts with the key that is wrong.

use std::collections::BTreeMap;

use common::{DurationSetting, LabelName, OneOrMany, RowKind, Selector, StatusName, Text};
use serde::Deserialize;

use crate::default_rules::default_rules;
use crate::rule::{Criterion, GroupCriterion, Range, Rule, Threshold, Uncommitted};
use crate::template::Template;

// lagline enforces these limits too. Checking them here reports an error at start-up, before an alert is due.
const MAX_NAME_BYTES: usize = 128;
const MAX_LABELS: usize = 31;

const CAUSES: [&str; 12] = [
    "stuck-partition",
    "stuck-member",
    "slow-member",
    "hot-partition",
    "traffic-surge",
    "slow-group",
    "rebalancing",
    "open-transaction",
    "no-consumers",
    "broker",
    "offset-reset",
    "undetermined",
];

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
    cause: Option<OneOrMany<CauseName>>,
    except_cause: Option<OneOrMany<CauseName>>,
    consume_rate: Option<Range>,
    produce_rate: Option<Range>,
    members: Option<Range>,
    rebalances: Option<Range>,
    silent_after: Option<DurationSetting>,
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

/// A kind of cause, or `any`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct CauseName(String);

impl TryFrom<String> for CauseName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let name = text.to_ascii_lowercase();
        if name != "any" && !CAUSES.contains(&name.as_str()) {
            return Err(format!("{text:?} is not a cause: expected any, or one of {}", CAUSES.join(", ")));
        }
        Ok(Self(name))
    }
}

fn kinds_of(OneOrMany(names): &OneOrMany<CauseName>) -> Vec<String> {
    let is_named = |kind: &&str| names.iter().any(|CauseName(name)| name == kind || name == "any");
    CAUSES.into_iter().filter(is_named).map(str::to_owned).collect()
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Per {
    Broker,
    Topic,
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

impl Settings {
    pub fn into_rules(self) -> lagline_plugin::Result<Vec<Rule>> {
        let mut rules = Vec::new();
        if self.default_rules.unwrap_or(self.rules.is_none()) {
            for settings in serde_json::from_value::<Vec<RuleSettings>>(default_rules())? {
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
            Per::Topic => RowKind::Topic,
            Per::Broker | Per::Group => RowKind::Group,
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
        let group_criteria = self.group_criteria()?;
        self.check_tests(&criteria, &group_criteria)?;
        let mut annotations = templates("annotations", self.annotations)?;
        if !annotations.iter().any(|(name, _)| name == "summary") {
            let summary = match self.per {
                Per::Broker => "Broker ${broker} keeps consumer groups from working: ${count}, among them ${group}",
                Per::Topic => "${topic} gets ${produced}",
                _ => "${group} on ${topic}: ${status}, ${offsets} offsets and ${time} behind",
            };
            annotations.push(("summary".to_owned(), Text(summary.to_owned()).try_into()?));
        }
        Ok(Rule {
            name: self.name,
            row_kind,
            selector: self.r#match,
            is_per_broker: self.per == Per::Broker,
            criteria,
            group_criteria,
            produce_rate: self.produce_rate,
            silent_after: self.silent_after.map(DurationSetting::seconds),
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
        criteria.extend(self.consume_rate.map(Criterion::ConsumeRate));
        criteria.extend(self.younger_than.map(|age| Criterion::YoungerThan(age.seconds())));
        if self.only_readable {
            criteria.push(Criterion::Complete);
        }
        Ok(criteria)
    }

    fn group_criteria(&self) -> Result<Vec<GroupCriterion>, &'static str> {
        let mut criteria = Vec::new();
        match self.cause.as_ref().map(kinds_of) {
            Some(kinds) if kinds.is_empty() => return Err("cause: name at least one kind of cause, or write `any`"),
            Some(kinds) if self.per == Per::Broker && kinds != ["broker"] => {
                return Err("cause: a rule per broker has no other cause than `broker`");
            }
            Some(kinds) => criteria.push(GroupCriterion::CauseIn(kinds)),
            None if self.per == Per::Broker => criteria.push(GroupCriterion::CauseIn(vec!["broker".to_owned()])),
            None => {}
        }
        criteria.extend(self.except_cause.as_ref().map(kinds_of).map(GroupCriterion::CauseNotIn));
        criteria.extend(self.members.map(GroupCriterion::Members));
        criteria.extend(self.rebalances.map(GroupCriterion::Rebalances));
        Ok(criteria)
    }

    /// Rejects a rule that would match every row or none, or that tests what its rows do not have.
    fn check_tests(&self, criteria: &[Criterion], group_criteria: &[GroupCriterion]) -> Result<(), String> {
        let ranges = [
            ("consume-rate", self.consume_rate),
            ("produce-rate", self.produce_rate),
            ("members", self.members),
            ("rebalances", self.rebalances),
        ];
        for (key, range) in ranges {
            match range.map(|range| (range.above, range.below)) {
                Some((None, None)) => return Err(format!("{key}: give `above`, `below` or both")),
                Some((Some(above), Some(below))) if above >= below => {
                    return Err(format!("{key}.below: must be greater than `above`"));
                }
                _ => {}
            }
        }
        if self.per != Per::Topic && self.silent_after.is_some() {
            return Err("silent-after: only a topic can be silent: add `per: topic`".to_owned());
        }
        let needs_a_group = !criteria.is_empty()
            || !group_criteria.is_empty()
            || self.only_seen_at_work
            || self.only_never_seen_at_work;
        if self.per == Per::Topic && needs_a_group {
            return Err("per: a rule per topic can test only `produce-rate` and `silent-after`".to_owned());
        }
        let only_narrows = |criterion: &Criterion| {
            matches!(
                criterion,
                Criterion::Uncommitted(Uncommitted::Exclude) | Criterion::YoungerThan(_) | Criterion::Complete
            )
        };
        if criteria.iter().all(only_narrows)
            && group_criteria.iter().all(|criterion| matches!(criterion, GroupCriterion::CauseNotIn(_)))
            && self.produce_rate.is_none()
            && self.silent_after.is_none()
        {
            return Err(
                "name: the rule tests nothing: add a key such as `offsets`, `seconds`, `status` or `cause`".to_owned()
            );
        }
        Ok(())
    }
}

fn templates(key: &str, by_name: BTreeMap<LabelName, Template>) -> Result<Vec<(String, Template)>, String> {
    if by_name.len() > MAX_LABELS {
        return Err(format!("{key}: a rule may have at most {MAX_LABELS} {key}"));
    }
    Ok(by_name.into_iter().map(|(name, template)| (name.0, template)).collect())
}
