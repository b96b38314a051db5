//! Keeps reading one topic's partitions, though the handle is replaced now and then.

use std::sync::Arc;

use lagline_engine::{Fault, Name};
use rdkafka::Offset;

use super::ffi::Fetcher;
use super::handle::Handles;

impl Handles {
    /// Starts on each of `wanted` that the current handle does not read yet, and then runs `poll`, which blocks.
    /// The handle lives at least as long as `fetcher` does.
    pub async fn read<T: Send + 'static>(
        &self,
        fetcher: &mut Option<Fetcher>,
        topic: Name,
        wanted: Vec<(i32, Offset)>,
        poll: impl FnOnce(&Fetcher) -> T + Send + 'static,
    ) -> Result<T, Fault> {
        let (handle, kept) = (self.current().await?, fetcher.take());
        let read = move || {
            let kept = kept.filter(|kept| Arc::ptr_eq(kept.handle(), &handle));
            let mut fetcher = kept.unwrap_or_else(|| Fetcher::new(handle));
            let started = wanted.into_iter().try_for_each(|(number, offset)| fetcher.start(&topic, number, offset));
            (started.map(|()| poll(&fetcher)), Some(fetcher))
        };
        let outcome;
        (outcome, *fetcher) = super::blocking(read).await?;
        outcome
    }
}
