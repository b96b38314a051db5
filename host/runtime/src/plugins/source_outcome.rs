//! Remembers how a source plugin last fared, so that its groups become unknown and do not vanish when it fails.

use lagline_engine::Name;
use lagline_engine::collect::{ExternalGroup, ExternalGroups};
use lagline_sandbox::{Failure, FailureKind};

use super::pause::Pause;

#[derive(Default)]
pub(super) struct SourceMemory {
    /// Why the plugin's last call for its groups failed, if it did.
    pub failure: Option<Failure>,
    /// The groups of the last response from fresh inputs. `None` until there has been one.
    groups: Option<Vec<Name>>,
    pause: Pause,
}

impl SourceMemory {
    pub fn skips_cycle(&mut self, now_unix_ms: u64) -> bool {
        self.pause.skips_snapshot(now_unix_ms)
    }

    /// `outcome` is `None` if the cycle was skipped. `is_fresh` says that none of the plugin's inputs is stale.
    pub fn add_to(
        &mut self,
        all: &mut ExternalGroups,
        outcome: Option<Result<Vec<ExternalGroup>, Failure>>,
        is_fresh: bool,
        now_unix_ms: u64,
    ) {
        match outcome {
            Some(Ok(groups)) => {
                (self.failure, self.pause) = Default::default();
                if is_fresh {
                    self.groups = Some(groups.iter().map(|group| group.name.clone()).collect());
                    all.read.extend(groups);
                    return;
                }
                all.may_lack_groups |= self.groups.is_none() && !groups.is_empty();
            }
            Some(Err(failure)) => {
                // An error that the plugin returns costs no time, and usually ends as soon as its input is right again.
                if failure.kind != FailureKind::Error {
                    self.pause.record_failure(now_unix_ms);
                }
                self.failure = Some(failure);
            }
            None => {}
        }
        match &self.groups {
            Some(groups) => all.unreadable.extend_from_slice(groups),
            None => {
                all.is_provisional = true;
                all.may_lack_groups |= self.failure.is_some();
            }
        }
    }
}
