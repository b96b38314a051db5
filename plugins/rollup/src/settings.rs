//! Reads the settings, and refuses a mistake by its key.

use common::{LabelName, Level, List, Row, Selector};
use lagline_plugin::host;
use serde::Deserialize;

use crate::Rule;

/// lagline's own limits, checked here so that the mistake shows at the start.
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
    by: List<By>,
    sum: Option<Figure>,
    max: Option<Figure>,
    min: Option<Figure>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Of {
    #[default]
    Subscriptions,
    Groups,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Figure {
    Offsets,
    Lost,
    Seconds,
    Stalled,
    CatchUp,
    Headroom,
    ConsumeRate,
    ProduceRate,
    Members,
    Count,
}

#[derive(Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub enum By {
    Group,
    Topic,
    State,
    Status,
    Label(LabelName),
}

impl TryFrom<String> for By {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Ok(match name.as_str() {
            "group" | "consumergroup" => Self::Group,
            "topic" => Self::Topic,
            "state" => Self::State,
            "status" => Self::Status,
            _ => Self::Label(name.try_into()?),
        })
    }
}

impl By {
    pub fn label(&self) -> &str {
        match self {
            Self::Group => "consumergroup",
            Self::Topic => "topic",
            Self::State => "state",
            Self::Status => "status",
            Self::Label(name) => &name.0,
        }
    }

    pub fn value<'a>(&self, row: Row<'a>) -> &'a str {
        let value = match self {
            Self::Group => row.group().map(|group| group.name()),
            Self::Topic => row.topic().map(|topic| topic.name()),
            Self::State => row.group().map(|group| group.state().unwrap_or("Unknown")),
            Self::Status => row.backlog().map(|backlog| backlog.status().as_str()),
            Self::Label(name) => row.label(&name.0),
        };
        value.unwrap_or_default()
    }
}

fn default_gauges() -> Vec<GaugeSettings> {
    host::info("there are no settings, so it adds each topic's lag and the count of groups by status");
    let gauge = |name: &str, by| GaugeSettings { name: name.to_owned(), by: List(vec![by]), ..Default::default() };
    vec![
        GaugeSettings { sum: Some(Figure::Offsets), ..gauge("topic_lag_offsets", By::Topic) },
        GaugeSettings { max: Some(Figure::Seconds), ..gauge("topic_lag_seconds", By::Topic) },
        GaugeSettings { sum: Some(Figure::Count), of: Of::Groups, ..gauge("consumer_groups", By::Status) },
    ]
}

impl Settings {
    pub(crate) fn compile(self) -> Result<Vec<Rule>, String> {
        let mut rules: Vec<Rule> = Vec::new();
        for (at, gauge) in self.gauges.unwrap_or_else(default_gauges).into_iter().enumerate() {
            if rules.iter().any(|earlier| earlier.name.eq_ignore_ascii_case(&gauge.name)) {
                return Err(format!("gauges[{at}].name: another gauge is called {:?}", gauge.name));
            }
            rules.push(gauge.compile().map_err(|why| format!("gauges[{at}].{why}"))?);
        }
        Ok(rules)
    }
}

impl GaugeSettings {
    fn compile(self) -> Result<Rule, String> {
        let Self { name, help, of, r#match: selector, by: List(by), sum, max, min } = self;
        host::check_gauge_name(&name).map_err(|why| format!("name: {why}"))?;
        let level = if matches!(of, Of::Groups) { Level::Group } else { Level::Subscription };
        selector.check(level).map_err(|why| format!("match.{why}"))?;
        let (key, figure, merge): (_, _, fn(f64, f64) -> f64) = match (sum, max, min) {
            (Some(figure), None, None) => ("sum", figure, |a, b| a + b),
            (None, Some(figure), None) => ("max", figure, f64::max),
            (None, None, Some(figure)) => ("min", figure, f64::min),
            _ => return Err("sum: give exactly one of `sum`, `max` and `min`".to_owned()),
        };
        let help = help.unwrap_or_else(|| format!("The {key} of {} over {}.", words(figure), words(of)));
        let mistake = if level == Level::Group && by.contains(&By::Topic) {
            "by: a group has no topic: leave out `of: groups`".to_owned()
        } else if level != Level::Group && matches!(figure, Figure::Members) {
            format!("{key}: only a group has members: add `of: groups`")
        } else if by.len() > MAX_LABELS || (1..by.len()).any(|at| by[..at].contains(&by[at])) {
            format!("by: name up to {MAX_LABELS} labels, each once")
        } else if help.len() > MAX_HELP_BYTES {
            format!("help: expected at most {MAX_HELP_BYTES} bytes")
        } else {
            return Ok(Rule { name, help, level, selector, by, figure, merge });
        };
        Err(mistake)
    }
}

/// `CatchUp` gives `catch up`.
fn words(variant: impl std::fmt::Debug) -> String {
    let spaced: String = format!("{variant:?}")
        .chars()
        .flat_map(|it| it.is_uppercase().then_some(' ').into_iter().chain([it]))
        .collect();
    spaced.trim().to_lowercase()
}
