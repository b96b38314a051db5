//! Reads the settings, and refuses a mistake by its key.

use std::collections::BTreeMap;

use common::{LabelName, Pattern, Text};
use lagline_plugin::host;
use regex_lite::Regex;
use serde::Deserialize;

use crate::rule::{Labels, Lookup, Rule, Rules};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys `groups`, `topics` and `versions`")]
pub struct Settings {
    pub groups: Option<Vec<RuleSettings>>,
    pub topics: Option<Vec<RuleSettings>>,
    pub versions: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a rule with `match`, `set`, `table` or `rename`")]
pub struct RuleSettings {
    #[serde(default, deserialize_with = "common::given")]
    r#match: Option<Pattern>,
    #[serde(default)]
    set: LabelSettings,
    by: Option<LabelName>,
    table: Option<BTreeMap<String, LabelSettings>>,
    otherwise: Option<LabelSettings>,
    rename: Option<Text>,
}

type LabelSettings = BTreeMap<LabelName, Text>;

pub fn compile(key: &str, rules: Option<Vec<RuleSettings>>) -> Result<Rules, String> {
    let rules = rules.into_iter().flatten().enumerate();
    let rules = rules.map(|(at, rule)| rule.compile().map_err(|why| format!("{key}[{at}].{why}")));
    rules.collect::<Result<_, _>>().map(Rules::new)
}

impl RuleSettings {
    fn compile(self) -> Result<Rule, String> {
        let (pattern, set, rename) = (self.r#match.map(|it| it.regex), labels(self.set), self.rename.map(|it| it.0));
        let captured: Vec<_> = pattern.iter().flat_map(Regex::capture_names).flatten().collect();
        captured.iter().try_for_each(|name| host::check_label_name(name)).map_err(|why| format!("match: {why}"))?;

        let templates = set.iter().map(|(label, template)| (format!("set.{label}"), template));
        for (key, template) in templates.chain(rename.iter().map(|template| ("rename".to_owned(), template))) {
            if let Some(capture) = pattern.as_ref().and_then(|pattern| unknown_capture(template, pattern)) {
                return Err(format!(
                    "{key}: `match` has no capture {capture:?}: write ${{1}} or ${{name}}, and $$ for a dollar sign"
                ));
            }
        }

        let lookup = match self.table {
            Some(table) => Some(Lookup {
                by: self.by.map(|label| label.0),
                table: table.into_iter().map(|(key, row)| (key, labels(row))).collect(),
                otherwise: labels(self.otherwise.unwrap_or_default()),
            }),
            None if self.by.is_some() || self.otherwise.is_some() => {
                return Err("table: missing, though `by` or `otherwise` is given".to_owned());
            }
            None if captured.is_empty() && set.is_empty() && rename.is_none() => {
                let fix = "name a capture, as in (?<team>\\w+), or add `set`, `table` or `rename`";
                return Err(format!("match: the rule changes nothing: {fix}"));
            }
            None => None,
        };
        Ok(Rule { pattern, set, lookup, rename })
    }
}

fn labels(settings: LabelSettings) -> Labels {
    settings.into_iter().map(|(name, value)| (name.0, value.0)).collect()
}

/// The regex library would silently put nothing in its place.
fn unknown_capture<'a>(template: &'a str, pattern: &Regex) -> Option<&'a str> {
    let references =
        template.split("$$").flat_map(|part| part.split('$').skip(1)).map(|rest| match rest.strip_prefix('{') {
            Some(braced) => braced.split('}').next(),
            None => rest.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next(),
        });
    references.flatten().filter(|name| !name.is_empty()).find(|&name| match name.parse::<usize>() {
        Ok(number) => number >= pattern.captures_len(),
        Err(_) => !pattern.capture_names().any(|it| it == Some(name)),
    })
}
