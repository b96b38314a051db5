//! The plugin's settings. Each error starts with the key that is wrong.

use common::{DurationSetting, OneOrMany, RowKind, Selector, Text};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

const EXAMPLE: &str = "objectives: [{name: orders, match: {group: ^billing$}, within: 30s, target: 99.9}]";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the key `objectives`")]
pub struct Settings {
    #[serde(default)]
    objectives: OneOrMany<Objective>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an objective with `name`, `match`, `within` and `target`")]
pub struct Objective {
    pub name: Text,
    /// Selects subscriptions.
    #[serde(default)]
    pub r#match: Selector,
    pub within: DurationSetting,
    /// The percentage of offsets that must be committed in time.
    #[serde(deserialize_with = "percentage")]
    pub target: f64,
}

/// People also write `99.9%`, which YAML takes for text.
fn percentage<'de, D: Deserializer<'de>>(value: D) -> Result<f64, D::Error> {
    let number = match Value::deserialize(value)? {
        Value::String(text) => text.trim().trim_end_matches('%').trim_end().parse().ok(),
        other => other.as_f64(),
    };
    // A target such as 0.999 was meant as a fraction.
    let number = number.filter(|&number| number > 1.0 && number < 100.0);
    number.ok_or_else(|| D::Error::custom("expected a percentage above 1 and below 100, such as 99.9"))
}

impl Settings {
    pub fn into_objectives(self) -> Result<Vec<Objective>, String> {
        let objectives = self.objectives.0;
        if objectives.is_empty() {
            return Err(format!("objectives: give at least one, as in `{EXAMPLE}`"));
        }
        for (index, objective) in objectives.iter().enumerate() {
            objective.validate(&objectives[..index]).map_err(|error| format!("objectives[{index}].{error}"))?;
        }
        Ok(objectives)
    }
}

impl Objective {
    fn validate(&self, earlier: &[Self]) -> Result<(), String> {
        if self.name.0.is_empty() || earlier.iter().any(|other| other.name.0 == self.name.0) {
            return Err("name: each objective needs a name of its own".to_owned());
        }
        if self.within.0.is_zero() {
            return Err("within: expected a time above 0, such as 30s".to_owned());
        }
        self.r#match.validate(RowKind::Subscription).map_err(|error| format!("match.{error}"))
    }
}
