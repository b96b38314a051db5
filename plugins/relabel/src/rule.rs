//! What a rule does to one name.

use std::collections::BTreeMap;

use regex_lite::Regex;

pub type Labels = BTreeMap<String, String>;

/// Applied in order, each seeing the labels that those before it set.
#[derive(Debug)]
pub struct Rules(pub(crate) Vec<Rule>);

#[derive(Debug)]
pub(crate) struct Rule {
    /// The rule is for names that match. Named captures become labels.
    pub pattern: Option<Regex>,
    /// Values may refer to captures.
    pub set: Labels,
    pub lookup: Option<Lookup>,
}

#[derive(Debug)]
pub(crate) struct Lookup {
    /// The label whose value is the key. Without one, the name is.
    pub by: Option<String>,
    pub table: BTreeMap<String, Labels>,
    pub otherwise: Labels,
}

impl Rules {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The labels to set on a row that has `existing` ones from earlier plugins.
    pub fn labels_for(&self, name: &str, existing: &Labels) -> Labels {
        let mut labels = Labels::new();
        self.0.iter().for_each(|rule| rule.apply(name, existing, &mut labels));
        labels
    }
}

impl Rule {
    fn apply(&self, name: &str, existing: &Labels, labels: &mut Labels) {
        if let Some(pattern) = &self.pattern {
            let Some(captures) = pattern.captures(name) else { return };
            for (label, capture) in pattern.capture_names().zip(captures.iter()) {
                labels
                    .extend(label.zip(capture).map(|(label, capture)| (label.to_owned(), capture.as_str().to_owned())));
            }
            for (label, template) in &self.set {
                let mut value = String::new();
                captures.expand(template, &mut value);
                labels.insert(label.clone(), value);
            }
        } else {
            labels.extend(self.set.clone());
        }
        if let Some(Lookup { by, table, otherwise }) = &self.lookup {
            let key = match by {
                Some(label) => labels.get(label).or(existing.get(label)).map(String::as_str),
                None => Some(name),
            };
            labels.extend(key.and_then(|key| table.get(key)).unwrap_or(otherwise).clone());
        }
    }
}
