//! What the rules do to one name.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use common::Memo;
use regex_lite::{Captures, Regex};

/// A template can repeat a long name. This is under lagline's limit, with room for a suffix.
const MAX_VALUE_BYTES: usize = 32_700;

pub type Labels = BTreeMap<String, String>;

/// Applied in order, each seeing the labels that those before it set.
pub struct Rules {
    rules: Vec<Rule>,
    /// The labels that tables are keyed by. With the name, their values decide the outcome.
    inputs: Vec<String>,
    outcomes: Memo<Rc<Outcome>>,
    /// Where a key of `outcomes` is put together.
    question: RefCell<String>,
}

pub struct Rule {
    /// The rule is for names that match. Named captures become labels.
    pub pattern: Option<Regex>,
    /// Values may refer to captures.
    pub set: Labels,
    pub lookup: Option<Lookup>,
    pub rename: Option<String>,
}

pub struct Lookup {
    /// The label whose value is the key. Without one, the name is.
    pub by: Option<String>,
    pub table: BTreeMap<String, Labels>,
    pub otherwise: Labels,
}

#[derive(Default)]
pub struct Outcome {
    pub labels: Labels,
    pub new_name: Option<String>,
}

impl Rules {
    pub fn new(rules: Vec<Rule>) -> Self {
        let inputs = rules.iter().filter_map(|rule| rule.lookup.as_ref()?.by.clone()).collect();
        Self { rules, inputs, outcomes: Memo::default(), question: RefCell::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub fn trim(&self, rows: usize) {
        self.outcomes.trim(rows);
    }

    /// `existing` gives the row's labels from earlier plugins.
    pub fn outcome_for<'a>(&self, name: &str, existing: impl Fn(&str) -> Option<&'a str>) -> Rc<Outcome> {
        let mut question = self.question.borrow_mut();
        question.clear();
        for (at, value) in self.inputs.iter().enumerate().filter_map(|(at, label)| Some((at, existing(label)?))) {
            *question += &format!("{at}:{}:{value}", value.len());
        }
        question.extend(["=", name]);
        self.outcomes.get(&question, || {
            let mut outcome = Outcome::default();
            self.rules.iter().for_each(|rule| rule.apply(name, &existing, &mut outcome));
            Rc::new(outcome)
        })
    }
}

impl Rule {
    fn apply<'a>(&self, name: &str, existing: &impl Fn(&str) -> Option<&'a str>, outcome: &mut Outcome) {
        let labels = &mut outcome.labels;
        let captures = self.pattern.as_ref().and_then(|pattern| pattern.captures(name));
        if let Some(pattern) = &self.pattern {
            let Some(captures) = &captures else { return };
            let named = pattern.capture_names().zip(captures.iter()).filter_map(|(label, capture)| label.zip(capture));
            labels.extend(named.map(|(label, capture)| (label.to_owned(), capture.as_str().to_owned())));
        }
        labels.extend(self.set.iter().map(|(label, template)| (label.clone(), expand(template, captures.as_ref()))));
        if let Some(Lookup { by, table, otherwise }) = &self.lookup {
            let key = match by {
                Some(label) => labels.get(label).map(String::as_str).or(existing(label)),
                None => Some(name),
            };
            labels.extend(key.and_then(|key| table.get(key)).unwrap_or(otherwise).clone());
        }
        // An empty name would leave the series without their label.
        let new_name = self.rename.as_ref().map(|it| expand(it, captures.as_ref())).filter(|it| !it.is_empty());
        outcome.new_name = new_name.or(outcome.new_name.take());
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
