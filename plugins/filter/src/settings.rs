use common::{Level, List, Selector, Span};
use lagline_plugin::host;
use serde::Deserialize;

const DEFAULT_IDLE_FOR: Span = Span(std::time::Duration::from_hours(24));

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "keys such as `drop` and `budget`")]
pub struct Settings {
    pub drop: Option<Picks>,
    pub idle_for: Option<Span>,
    pub abandoned_for: Option<Span>,
    pub collapse: Option<Picks>,
    pub worst_positions: Option<u32>,
    pub budget: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "the keys `groups`, `topics` and `subscriptions`")]
pub struct Picks {
    groups: List<Selector>,
    topics: List<Selector>,
    subscriptions: List<Selector>,
}

impl Picks {
    pub fn by_level(&self) -> [(&'static str, Level, &[Selector]); 3] {
        [
            ("groups", Level::Group, &self.groups.0),
            ("topics", Level::Topic, &self.topics.0),
            ("subscriptions", Level::Subscription, &self.subscriptions.0),
        ]
    }
}

impl Settings {
    pub fn checked(self) -> Result<Self, String> {
        for (action, picks) in [("drop", &self.drop), ("collapse", &self.collapse)] {
            for (key, level, selectors) in picks.iter().flat_map(Picks::by_level) {
                for (at, selector) in selectors.iter().enumerate() {
                    selector.check(level).map_err(|why| format!("{action}.{key}[{at}].{why}"))?;
                }
            }
        }
        match self {
            Self {
                drop: None,
                idle_for: None,
                abandoned_for: None,
                collapse: None,
                worst_positions: None,
                budget: None,
            } => {
                host::info("there are no settings, so it drops the groups that have been idle for a day");
                Ok(Self { idle_for: Some(DEFAULT_IDLE_FOR), ..self })
            }
            given => Ok(given),
        }
    }
}
