//! Judges whether groups are within `--max-lag` and `--max-seconds`. A lag that is unknown is not within them.

use lagline_engine::model::Snapshot;

pub struct Limits {
    pub offsets: Option<u64>,
    pub seconds: Option<f64>,
}

/// Why the lag is not known to be within the limits. This error has an exit status of its own.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct OverLimit(String);

impl Limits {
    /// When all groups are judged, one without any commit is skipped. A Kafka Connect cluster's group is such a one.
    pub fn check(&self, snapshot: &Snapshot, is_one_group: bool) -> Result<(), OverLimit> {
        if self.offsets.is_none() && self.seconds.is_none() {
            return Ok(());
        }
        if (!is_one_group || snapshot.groups.is_empty()) && !snapshot.summary.listing_complete {
            return Err(OverLimit("a coordinator or a source plugin did not list its groups".to_owned()));
        }
        for (index, group) in (0..).zip(&snapshot.groups) {
            if let Err(reason) = self.check_group(snapshot, index) {
                return Err(OverLimit(format!("group {:?} {reason}", group.name)));
            }
        }
        if snapshot.groups.iter().all(|group| group.totals.lag().is_none()) {
            return Err(OverLimit("there is no commit, so the lag is not known".to_owned()));
        }
        Ok(())
    }

    /// The error continues a sentence about the group.
    fn check_group(&self, snapshot: &Snapshot, index: u32) -> Result<(), String> {
        let group = &snapshot.groups[index as usize];
        if !group.complete() {
            return Err("could not be read in full".to_owned());
        }
        if group.totals.lag().is_none() {
            return Ok(());
        }
        let mut unread = 0u64;
        for subscription in snapshot.subscriptions_of(index) {
            for position in snapshot.positions_of(subscription as u32) {
                let bounds = &snapshot.partitions[position.partition as usize].bounds;
                if position.commit.is_none() && bounds.visible_offsets() != Some(0) {
                    return Err("has no commit on a partition that holds records".to_owned());
                }
                unread = unread.saturating_add(position.unread(bounds).unwrap_or(0));
            }
        }
        if let Some(limit) = self.offsets
            && unread > limit
        {
            return Err(format!("has {unread} offsets to read, more than --max-lag={limit}"));
        }
        let Some(limit) = self.seconds else { return Ok(()) };
        match group.trend.time_lag {
            Some(lag) if lag.at_least > limit => {
                Err(format!("is {:.1} s behind, more than --max-seconds={limit}", lag.seconds))
            }
            Some(lag) if lag.at_most <= limit => Ok(()),
            _ => Err(format!("is not known to be within --max-seconds={limit}")),
        }
    }
}
