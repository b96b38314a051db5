//! Spaces out failed attempts to authenticate, because too many can lock an account.

use std::time::Duration;

use lagline_engine::model::{Backoff, KafkaError};
use tokio::time::Instant;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct RetryLimiter {
    backoff: Backoff,
    last_failure: Option<Failure>,
}

struct Failure {
    error: KafkaError,
    retry_at: Instant,
}

impl RetryLimiter {
    /// Returns the last error again until the pause after it has passed.
    pub fn check(&self) -> Result<(), KafkaError> {
        match &self.last_failure {
            Some(failure) if Instant::now() < failure.retry_at => Err(failure.error.clone()),
            _ => Ok(()),
        }
    }

    pub fn record<T>(&mut self, result: &Result<T, KafkaError>) {
        match result {
            Ok(_) => *self = Self::default(),
            Err(error) => self.record_failure(error.clone()),
        }
    }

    pub fn record_failure(&mut self, error: KafkaError) {
        let pause = self.backoff.pause_after_failure(FIRST_PAUSE, LONGEST_PAUSE);
        self.last_failure = Some(Failure { error, retry_at: Instant::now() + pause });
    }
}

#[tokio::test(start_paused = true)]
async fn pauses_double_up_to_a_minute_and_end_with_a_success() {
    let mut limiter = RetryLimiter::default();
    let failed = Err::<(), _>(crate::errors::authentication_failed("wrong password"));
    let pauses = [(); 8].map(|()| {
        limiter.record(&failed);
        (limiter.last_failure.as_ref().unwrap().retry_at - Instant::now()).as_secs()
    });
    assert_eq!(pauses, [1, 2, 4, 8, 16, 32, 60, 60]);
    assert_eq!(limiter.check(), failed);
    limiter.record(&Ok(()));
    assert_eq!(limiter.check(), Ok(()));
}
