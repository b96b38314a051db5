//! An entry of a gauge's `by` setting: a name or a label whose values split the gauge into points.

use common::{LabelName, Row};
use serde::Deserialize;

#[derive(Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub enum Dimension {
    Group,
    Topic,
    State,
    Status,
    Label(LabelName),
}

impl TryFrom<String> for Dimension {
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

impl Dimension {
    pub fn label_name(&self) -> &str {
        match self {
            Self::Group => "consumergroup",
            Self::Topic => "topic",
            Self::State => "state",
            Self::Status => "status",
            Self::Label(name) => &name.0,
        }
    }

    /// Returns an empty string if the row has no value for this dimension.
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
