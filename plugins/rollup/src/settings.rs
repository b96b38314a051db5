//! Turns the plugin's settings into rules. Each error starts with the key that is wrong.

use common::{OneOrMany, RowKind, Selector};
use lagline_plugin::host;
use serde::Deserialize;

use crate::dimension::Dimension;
use crate::figure::Figure;
use crate::rule::{Aggregation, Rule};

// lagline enforces these limits too. Checking them here reports an error at start-up.
const MAX_HELP_BYTES: usize = 1_024;
const MAX_LABELS: usize = 32;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the key `gauges`")]
pub struct Settings {
    gauges: Option<Vec<GaugeSettings>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a gauge with a `name`")]
struct GaugeSettings {
    name: String,
    help: Option<String>,
    #[serde(default)]
    of: Of,
    #[serde(default)]
    r#match: Selector,
    #[serde(default)]
    by: OneOrMany<Dimension>,
    sum: Option<Figure>,
    max: Option<Figure>,
    min: Option<Figure>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Of {
    #[default]
    Subscriptions,
    Groups,
}

fn default_gauges() -> Vec<GaugeSettings> {
    host::info("the plugin has no settings, so it adds each topic's lag and the count of groups by status");
    let gauge = |name: &str, by| GaugeSettings { name: name.to_owned(), by: OneOrMany(vec![by]), ..Default::default() };
    vec![
        GaugeSettings { sum: Some(Figure::Offsets), ..gauge("topic_lag_offsets", Dimension::Topic) },
        GaugeSettings { max: Some(Figure::Seconds), ..gauge("topic_lag_seconds", Dimension::Topic) },
        GaugeSettings { sum: Some(Figure::Count), of: Of::Groups, ..gauge("consumer_groups", Dimension::Status) },
    ]
}

impl Settings {
    pub fn into_rules(self) -> Result<Vec<Rule>, String> {
        let mut rules: Vec<Rule> = Vec::new();
        for (index, gauge) in self.gauges.unwrap_or_else(default_gauges).into_iter().enumerate() {
            if rules.iter().any(|earlier| earlier.name.eq_ignore_ascii_case(&gauge.name)) {
                return Err(format!("gauges[{index}].name: another gauge is called {:?}", gauge.name));
            }
            rules.push(gauge.into_rule().map_err(|error| format!("gauges[{index}].{error}"))?);
        }
        Ok(rules)
    }
}

impl GaugeSettings {
    fn into_rule(self) -> Result<Rule, String> {
        let Self { name, help, of, r#match: selector, by: OneOrMany(dimensions), sum, max, min } = self;
        host::check_gauge_name(&name).map_err(|error| format!("name: {error}"))?;
        let (row_kind, rows) = match of {
            Of::Subscriptions => (RowKind::Subscription, "subscriptions"),
            Of::Groups => (RowKind::Group, "groups"),
        };
        selector.validate(row_kind).map_err(|error| format!("match.{error}"))?;
        let (key, aggregation, figure) = match (sum, max, min) {
            (Some(figure), None, None) => ("sum", Aggregation::Sum, figure),
            (None, Some(figure), None) => ("max", Aggregation::Max, figure),
            (None, None, Some(figure)) => ("min", Aggregation::Min, figure),
            _ => return Err("sum: give exactly one of `sum`, `max` and `min`".to_owned()),
        };
        if row_kind == RowKind::Group && dimensions.contains(&Dimension::Topic) {
            return Err("by: a group has no topic: leave out `of: groups`".to_owned());
        }
        if row_kind != RowKind::Group && matches!(figure, Figure::Members) {
            return Err(format!("{key}: only a group has members: add `of: groups`"));
        }
        if dimensions.len() > MAX_LABELS || has_duplicates(&dimensions) {
            return Err(format!("by: name up to {MAX_LABELS} labels, each once"));
        }
        let help = help.unwrap_or_else(|| format!("The {key} of {} over {rows}.", figure.in_words()));
        if help.len() > MAX_HELP_BYTES {
            return Err(format!("help: expected at most {MAX_HELP_BYTES} bytes"));
        }
        Ok(Rule { name, help, row_kind, selector, dimensions, figure, aggregation })
    }
}

fn has_duplicates(dimensions: &[Dimension]) -> bool {
    (1..dimensions.len()).any(|index| dimensions[..index].contains(&dimensions[index]))
}
