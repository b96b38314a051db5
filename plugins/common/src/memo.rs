use std::cell::RefCell;

use foldhash::HashMap;

/// Room for names that come and go between two clear-outs.
const SPARE: usize = 1_024;

/// Answers by name. Names seldom change between snapshots, and a regex costs microseconds.
#[derive(Debug)]
pub struct Memo<T>(RefCell<HashMap<Box<str>, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Clone> Memo<T> {
    pub fn get(&self, name: &str, work_out: impl FnOnce() -> T) -> T {
        let known = self.0.borrow().get(name).cloned();
        known.unwrap_or_else(|| {
            let answer = work_out();
            self.0.borrow_mut().insert(name.into(), answer.clone());
            answer
        })
    }

    /// Forgets everything once it holds far more names than there are rows.
    pub fn trim(&self, rows: usize) {
        if self.0.borrow().len() > 2 * rows + SPARE {
            self.0.take();
        }
    }
}
