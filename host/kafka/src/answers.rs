//! Matches a batched answer to the names asked.

use foldhash::HashMap;
use lagline_engine::cluster::Batch;
use lagline_engine::{Fault, Name};

use crate::errors;

/// One answer for each group or topic asked. Kafka answers in any order.
pub struct Answers<'a, T> {
    slots: HashMap<&'a str, usize>,
    answers: Vec<Result<T, Fault>>,
}

impl<'a, T> Answers<'a, T> {
    pub fn new(names: impl ExactSizeIterator<Item = &'a Name>) -> Self {
        Self { answers: errors::unanswered(names.len()), slots: names.map(|name| &**name).zip(0..).collect() }
    }

    /// Each name that gets no response has this error.
    pub fn or(names: impl ExactSizeIterator<Item = &'a Name>, error: Fault) -> Self {
        let mut answers = Self::new(names);
        answers.answers.fill_with(|| Err(error.clone()));
        answers
    }

    pub fn set(&mut self, name: &str, answer: Result<T, Fault>) {
        if let Some(&slot) = self.slots.get(name) {
            self.answers[slot] = answer;
        }
    }

    pub fn finish(self) -> Batch<T> {
        Ok(self.answers)
    }
}
