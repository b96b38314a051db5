//! Applies the rules to one group or topic, which gives its new labels and its new name.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use common::NameCache;
use regex_lite::{Captures, Regex};

/// Expanded text is truncated to this length, because a template can repeat a long name. The length is under lagline's
/// limit, with room for the suffix that makes a name unique.
pub const MAX_VALUE_BYTES: usize = 32_700;

pub type Labels = BTreeMap<String, String>;
pub type Table = BTreeMap<String, Labels>;

/// The rules apply in order, and each rule sees the labels that earlier rules set.
pub struct Rules {
    rules: Vec<Rule>,
    /// The labels that lookup tables are keyed by. A row's outcome depends only on their values and on the row's name.
    lookup_labels: Vec<String>,
    outcomes: NameCache<Rc<Outcome>>,
    /// A reused buffer in which the key for `outcomes` is built.
    cache_key: RefCell<String>,
}

pub struct Rule {
    /// The rule applies only to names that match. Named captures become labels.
    pub pattern: Option<Regex>,
    /// The values may refer to the pattern's captures.
    pub set: Labels,
    pub lookup: Option<Lookup>,
    pub rename: Option<String>,
}

pub struct Lookup {
    /// The label whose value is the key into the table. Without such a label, the row's name is the key.
    pub by: Option<String>,
    pub table: Table,
    /// The input whose table has the keys that `table` lacks.
    pub input: Option<String>,
    pub input_table: Table,
    pub otherwise: Labels,
}

#[derive(Default)]
pub struct Outcome {
    pub labels: Labels,
    pub new_name: Option<String>,
}

impl Rules {
    pub fn new(rules: Vec<Rule>) -> Self {
        let lookup_labels = rules.iter().filter_map(|rule| rule.lookup.as_ref()?.by.clone()).collect();
        Self { rules, lookup_labels, outcomes: NameCache::default(), cache_key: RefCell::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub fn inputs(&self) -> impl Iterator<Item = &String> {
        self.rules.iter().filter_map(|rule| rule.lookup.as_ref()?.input.as_ref())
    }

    /// `tables` are keyed by the name of their input.
    pub fn use_tables(&mut self, tables: &BTreeMap<String, Table>) {
        for lookup in self.rules.iter_mut().filter_map(|rule| rule.lookup.as_mut()) {
            lookup.input_table = lookup.input.as_ref().and_then(|input| tables.get(input)).cloned().unwrap_or_default();
        }
        self.outcomes = NameCache::default();
    }

    pub fn trim_cache(&self, row_count: usize) {
        self.outcomes.trim(row_count);
    }

    /// `existing_label` looks up a label that earlier plugins gave the row.
    pub fn outcome_for<'a>(&self, name: &str, existing_label: impl Fn(&str) -> Option<&'a str>) -> Rc<Outcome> {
        let mut cache_key = self.cache_key.borrow_mut();
        cache_key.clear();
        for (index, label) in self.lookup_labels.iter().enumerate() {
            if let Some(value) = existing_label(label) {
                // The length keeps different values from forming the same key.
                *cache_key += &format!("{index}:{}:{value}", value.len());
            }
        }
        cache_key.push('=');
        cache_key.push_str(name);
        self.outcomes.get_or_compute(&cache_key, || {
            let mut outcome = Outcome::default();
            for rule in &self.rules {
                rule.apply(name, &existing_label, &mut outcome);
            }
            Rc::new(outcome)
        })
    }
}

impl Rule {
    fn apply<'a>(&self, name: &str, existing_label: &impl Fn(&str) -> Option<&'a str>, outcome: &mut Outcome) {
        let labels = &mut outcome.labels;
        let mut captures = None;
        if let Some(pattern) = &self.pattern {
            let Some(found) = pattern.captures(name) else { return };
            add_named_captures(pattern, &found, labels);
            captures = Some(found);
        }
        for (label, template) in &self.set {
            labels.insert(label.clone(), expand(template, captures.as_ref()));
        }
        if let Some(Lookup { by, table, input_table, otherwise, .. }) = &self.lookup {
            let key = match by {
                Some(label) => labels.get(label).map(String::as_str).or(existing_label(label)),
                None => Some(name),
            };
            let found = key.and_then(|key| table.get(key).or_else(|| input_table.get(key))).unwrap_or(otherwise);
            labels.extend(found.clone());
        }
        if let Some(template) = &self.rename {
            let new_name = expand(template, captures.as_ref());
            // An empty name would leave the row's series without their group or topic label.
            if !new_name.is_empty() {
                outcome.new_name = Some(new_name);
            }
        }
    }
}

fn add_named_captures(pattern: &Regex, captures: &Captures, labels: &mut Labels) {
    for (label, capture) in pattern.capture_names().zip(captures.iter()) {
        if let (Some(label), Some(capture)) = (label, capture) {
            labels.insert(label.to_owned(), capture.as_str().to_owned());
        }
    }
}

fn expand(template: &str, captures: Option<&Captures>) -> String {
    let mut text = String::new();
    match captures {
        Some(captures) => captures.expand(template, &mut text),
        None => text += template,
    }
    text.truncate(text.floor_char_boundary(MAX_VALUE_BYTES));
    text
}
