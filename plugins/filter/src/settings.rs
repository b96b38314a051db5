//! The plugin's settings and their validation. Each error starts with the key that is wrong.

use std::time::Duration;

use common::{DurationSetting, OneOrMany, RowKind, Selector};
use lagline_plugin::host;
use serde::Deserialize;

const DEFAULT_IDLE_FOR: DurationSetting = DurationSetting(Duration::from_hours(24));

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "keys such as `drop` and `budget`")]
pub struct Settings {
    pub drop: Option<Selectors>,
    pub idle_for: Option<DurationSetting>,
    pub abandoned_for: Option<DurationSetting>,
    pub collapse: Option<Selectors>,
    pub worst_positions: Option<u32>,
    pub budget: Option<u64>,
}

/// The value of `drop` or of `collapse`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "the keys `groups`, `topics` and `subscriptions`")]
pub struct Selectors {
    groups: OneOrMany<Selector>,
    topics: OneOrMany<Selector>,
    subscriptions: OneOrMany<Selector>,
}

impl Selectors {
    /// Returns each list of selectors with its settings key and the kind of row that it selects.
    pub fn by_row_kind(&self) -> [(&'static str, RowKind, &[Selector]); 3] {
        [
            ("groups", RowKind::Group, &self.groups.0),
            ("topics", RowKind::Topic, &self.topics.0),
            ("subscriptions", RowKind::Subscription, &self.subscriptions.0),
        ]
    }

    fn validate(&self) -> Result<(), String> {
        for (key, kind, selectors) in self.by_row_kind() {
            for (index, selector) in selectors.iter().enumerate() {
                selector.validate(kind).map_err(|error| format!("{key}[{index}].{error}"))?;
            }
        }
        Ok(())
    }
}

impl Settings {
    pub fn validate(&self) -> Result<(), String> {
        if let Some(selectors) = &self.drop {
            selectors.validate().map_err(|error| format!("drop.{error}"))?;
        }
        if let Some(selectors) = &self.collapse {
            selectors.validate().map_err(|error| format!("collapse.{error}"))?;
        }
        Ok(())
    }

    /// Returns the default settings if no key is given.
    pub fn or_default(self) -> Self {
        match self {
            Self {
                drop: None,
                idle_for: None,
                abandoned_for: None,
                collapse: None,
                worst_positions: None,
                budget: None,
            } => {
                host::info("the plugin has no settings, so it drops the groups that have been idle for a day");
                Self { idle_for: Some(DEFAULT_IDLE_FOR), ..self }
            }
            _ => self,
        }
    }
}
