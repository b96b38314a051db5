use std::time::{Duration, Instant};

use lagline_engine::Fault;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Spaces out attempts that fail, since an account may be locked after many.
#[derive(Default)]
pub(crate) struct Backoff(Option<Failure>);

struct Failure {
    fault: Fault,
    at: Instant,
    pause: Duration,
}

impl Backoff {
    /// Gives the last fault again until its pause has passed.
    pub fn check(&self) -> Result<(), Fault> {
        self.0.as_ref().filter(|it| it.at.elapsed() < it.pause).map_or(Ok(()), |it| Err(it.fault.clone()))
    }

    pub fn note<T>(&mut self, outcome: &Result<T, Fault>) {
        let pause = self.0.as_ref().map_or(FIRST_PAUSE, |last| LONGEST_PAUSE.min(2 * last.pause));
        self.0 = outcome.as_ref().err().map(|fault| Failure { fault: fault.clone(), at: Instant::now(), pause });
    }
}

#[test]
fn pauses_double_up_to_a_minute_and_end_with_a_success() {
    let (mut backoff, failed) = (Backoff::default(), Err::<(), _>(super::cannot_sign_in("no")));
    let pauses = [(); 8].map(|()| {
        backoff.note(&failed);
        backoff.0.as_ref().unwrap().pause.as_secs()
    });
    assert_eq!((pauses, backoff.check()), ([1, 2, 4, 8, 16, 32, 60, 60], failed));
    backoff.note(&Ok(()));
    assert_eq!(backoff.check(), Ok(()));
}
