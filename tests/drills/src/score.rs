//! Judges the first cause that each drill was given, and adds up the results.

use std::collections::BTreeMap;
use std::fmt;

use lagline_engine::model::CauseKind;

use crate::drill::{Drill, Trouble};

/// A group that commits at least this often must have its cause within [`Score::PROMISED_SECONDS`].
const QUICK_COMMIT_INTERVAL: u32 = 5;

#[derive(Clone, Debug)]
pub struct FirstCause {
    pub kind: String,
    pub partition: Option<usize>,
    pub offset: Option<u64>,
    pub instances: Vec<String>,
    pub broker: Option<i32>,
    pub summary: String,
    /// The seconds since the troubles began. A cause from before then has a negative time.
    pub after: f64,
}

#[derive(Debug)]
pub struct Outcome {
    pub drill: Drill,
    pub first_cause: Option<FirstCause>,
    /// The offset of the poison record, and the id of the broker that died.
    pub poison_offset: Option<u64>,
    pub dead_broker: Option<i32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Right,
    /// No cause was given, or the first was `undetermined`.
    Undecided,
    Wrong,
}

impl Outcome {
    fn verdict(&self) -> Verdict {
        match &self.first_cause {
            None if self.drill.troubles.is_empty() => Verdict::Right,
            None => Verdict::Undecided,
            Some(cause) if cause.after < 0.0 || self.drill.troubles.is_empty() => Verdict::Wrong,
            Some(cause) if cause.kind == CauseKind::Undetermined.as_str() => Verdict::Undecided,
            Some(cause) if self.drill.troubles.iter().any(|&trouble| self.names(cause, trouble)) => Verdict::Right,
            Some(_) => Verdict::Wrong,
        }
    }

    /// Whether the cause has the trouble's kind and its subject.
    fn names(&self, cause: &FirstCause, trouble: Trouble) -> bool {
        let has_the_subject = match trouble {
            Trouble::PoisonRecord { partition, .. } => {
                cause.partition == Some(partition) && cause.offset == self.poison_offset
            }
            Trouble::HotPartition { partition, .. } | Trouble::OpenTransaction { partition } => {
                cause.partition == Some(partition)
            }
            Trouble::StuckMember { member } | Trouble::SlowMember { member, .. } => {
                cause.instances.contains(&Drill::member_name(member))
            }
            // Between two cycles the member may come and go unseen.
            Trouble::FlappingMember { .. } => cause.instances.iter().all(|name| name == Drill::FLAPPER),
            Trouble::BrokerDies => cause.broker == self.dead_broker,
            Trouble::Surge { .. } | Trouble::SlowGroup { .. } | Trouble::AllMembersLeave | Trouble::OffsetReset => true,
        };
        cause.kind == trouble.kind().as_str() && has_the_subject
    }

    fn row(&self) -> &'static str {
        match self.drill.troubles[..] {
            [] => "Healthy",
            [trouble] => trouble.kind().as_str(),
            _ => "Two troubles",
        }
    }
}

pub struct Score(pub Vec<Outcome>);

impl Score {
    pub const PROMISED_SECONDS: f64 = 90.0;

    fn with_trouble(&self) -> impl Iterator<Item = &Outcome> + Clone {
        self.0.iter().filter(|outcome| !outcome.drill.troubles.is_empty())
    }

    fn share_of(&self, verdict: Verdict) -> f64 {
        self.with_trouble().filter(|outcome| outcome.verdict() == verdict).count() as f64
            / self.with_trouble().count() as f64
    }

    /// The share of the drills with trouble whose first cause was right.
    pub fn right_share(&self) -> f64 {
        self.share_of(Verdict::Right)
    }

    pub fn wrong_share(&self) -> f64 {
        self.share_of(Verdict::Wrong)
    }

    pub fn healthy_groups_with_a_cause(&self) -> usize {
        self.0.iter().filter(|outcome| outcome.drill.troubles.is_empty() && outcome.first_cause.is_some()).count()
    }

    /// The longest time until a right cause, among the groups that commit often.
    pub fn slowest_seconds(&self) -> f64 {
        quick_times(self.with_trouble()).last().copied().unwrap_or(0.0)
    }

    /// One line for each drill that was not right, or not in time.
    pub fn misses(&self) -> String {
        let is_late = |outcome: &Outcome| quick_times([outcome].into_iter()).pop() > Some(Self::PROMISED_SECONDS);
        let missed = self.0.iter().filter(|outcome| outcome.verdict() != Verdict::Right || is_late(outcome));
        missed.map(|outcome| format!("{outcome:.1?}\n")).collect()
    }
}

/// The times until a right cause of the groups that commit often, in ascending order.
fn quick_times<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> Vec<f64> {
    let quick = outcomes.filter(|outcome| {
        outcome.drill.commit_interval <= QUICK_COMMIT_INTERVAL && outcome.verdict() == Verdict::Right
    });
    let mut times = Vec::from_iter(quick.filter_map(|outcome| Some(outcome.first_cause.as_ref()?.after)));
    times.sort_by(f64::total_cmp);
    times
}

/// A Markdown table with a row for each kind.
impl fmt::Display for Score {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut by_row = BTreeMap::<_, Vec<_>>::new();
        for outcome in &self.0 {
            by_row.entry(outcome.row()).or_default().push(outcome);
        }
        writeln!(formatter, "| Staged | Drills | Right | Undetermined or none | Wrong | Median time | Longest time |")?;
        writeln!(formatter, "|---|--:|--:|--:|--:|--:|--:|")?;
        for (row, outcomes) in by_row.into_iter().rev().chain([("All with trouble", self.with_trouble().collect())]) {
            let count = |verdict| outcomes.iter().filter(|outcome| outcome.verdict() == verdict).count();
            let [right, undecided, wrong] = [Verdict::Right, Verdict::Undecided, Verdict::Wrong].map(count);
            let times = quick_times(outcomes.iter().copied());
            let [median, longest] = [times.get(times.len() / 2), times.last()]
                .map(|time| time.map_or(String::new(), |time| format!("{time:.0} s")));
            writeln!(
                formatter,
                "| {row} | {} | {right} | {undecided} | {wrong} | {median} | {longest} |",
                outcomes.len()
            )?;
        }
        Ok(())
    }
}
