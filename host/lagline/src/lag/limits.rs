//! Whether groups have drained. What is not known has not.

use std::fmt;

use lagline_engine::snapshot::Snapshot;

pub struct Limits {
    pub offsets: Option<u64>,
    pub seconds: Option<f64>,
}

/// It has an exit status of its own.
#[derive(Debug)]
pub struct OverLimit(String);

impl fmt::Display for OverLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for OverLimit {}

impl Limits {
    /// Among all groups, one without a commit is passed over, as a Connect cluster's is.
    pub fn check(&self, snapshot: &Snapshot, is_of_one_group: bool) -> Result<(), OverLimit> {
        if self.offsets.is_none() && self.seconds.is_none() {
            return Ok(());
        }
        if (!is_of_one_group || snapshot.groups.is_empty()) && !snapshot.summary.listing_complete {
            return Err(OverLimit("a coordinator did not list its groups".to_owned()));
        }
        let mut judged = 0;
        for (at, group) in (0..).zip(&snapshot.groups) {
            let over = |why: String| Err(OverLimit(format!("group {:?} {why}", group.name)));
            if !group.complete() {
                return over("could not be read in full".to_owned());
            }
            if group.totals.lag().is_none() {
                continue;
            }
            judged += 1;
            let positions = snapshot.subscriptions_of(at).flat_map(|it| snapshot.positions_of(it as u32));
            let positions = positions.map(|it| (it, &snapshot.partitions[it.partition as usize].bounds));
            if positions.clone().any(|(it, bounds)| it.commit.is_none() && bounds.readable_offsets() != Some(0)) {
                return over("has no commit on a partition that holds records".to_owned());
            }
            let unread = positions.filter_map(|(it, bounds)| it.unread(bounds));
            let unread = unread.fold(0, u64::saturating_add);
            if let Some(limit) = self.offsets.filter(|&limit| unread > limit) {
                return over(format!("has {unread} offsets to read, more than --max-lag={limit}"));
            }
            match (self.seconds, group.trend.time_lag) {
                (Some(limit), Some(lag)) if lag.at_least > limit => {
                    return over(format!("is {:.1} s behind, more than --max-seconds={limit}", lag.seconds));
                }
                (Some(limit), lag) if lag.is_none_or(|it| it.at_most > limit) => {
                    return over(format!("is not known to be within --max-seconds={limit}"));
                }
                _ => {}
            }
        }
        if judged == 0 { Err(OverLimit("there is no commit, so the lag is not known".to_owned())) } else { Ok(()) }
    }
}
