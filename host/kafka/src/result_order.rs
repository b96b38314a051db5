//! Puts the results of a batched request in the order of the request.

use foldhash::HashMap;
use lagline_engine::Name;
use lagline_engine::collect::Batch;
use lagline_engine::model::KafkaError;

use crate::errors;

/// One result for each group or topic of a request. Kafka's response lists them in any order.
pub struct BatchResults<'a, T> {
    index_by_name: HashMap<&'a str, usize>,
    results: Vec<Result<T, KafkaError>>,
}

impl<'a, T> BatchResults<'a, T> {
    pub fn new(names: impl ExactSizeIterator<Item = &'a Name>) -> Self {
        let results = errors::all_missing(names.len());
        let index_by_name = names.map(|name| &**name).zip(0..).collect();
        Self { index_by_name, results }
    }

    /// Like [`Self::new`], but a name that gets no result has `error`.
    pub fn with_default_error(names: impl ExactSizeIterator<Item = &'a Name>, error: KafkaError) -> Self {
        let mut batch = Self::new(names);
        batch.results.fill_with(|| Err(error.clone()));
        batch
    }

    /// Ignores a name that was not in the request.
    pub fn set(&mut self, name: &str, result: Result<T, KafkaError>) {
        if let Some(&index) = self.index_by_name.get(name) {
            self.results[index] = result;
        }
    }

    pub fn finish(self) -> Batch<T> {
        Ok(self.results)
    }
}
