//! The rule of KEDA's Kafka scaler, as its documentation describes it.

use super::closed_loop::Scaler;
use super::workload::Workload;

#[derive(Clone, Debug, Default)]
pub struct KedaRule {
    pub lag_threshold: u64,
    pub exclude_persistent_lag: bool,
    pub limit_to_partitions_with_lag: bool,
    pub ensure_even_distribution: bool,
    last_commits: Vec<u64>,
}

impl KedaRule {
    /// The rule with each combination of its options. KEDA does not allow the last two together.
    pub fn with_all_options(lag_threshold: u64) -> impl Iterator<Item = Self> {
        (0..6).map(move |options| Self {
            lag_threshold,
            exclude_persistent_lag: options % 2 == 1,
            limit_to_partitions_with_lag: options / 2 == 1,
            ensure_even_distribution: options / 2 == 2,
            last_commits: Vec::new(),
        })
    }
}

impl Scaler for KedaRule {
    fn replicas(&mut self, workload: &Workload) -> Option<f64> {
        let commits = Vec::from_iter(workload.partitions.iter().map(|partition| partition.commit));
        let last_commits = std::mem::replace(&mut self.last_commits, commits);
        let lags = workload.partitions.iter().enumerate().map(|(index, partition)| {
            let is_persistent = last_commits.get(index) == Some(&partition.commit);
            if self.exclude_persistent_lag && is_persistent { 0 } else { partition.end() - partition.commit }
        });
        let count = workload.partitions.len();
        let most = if self.limit_to_partitions_with_lag { lags.clone().filter(|&lag| lag > 0).count() } else { count };
        let replicas = (lags.sum::<u64>() as f64 / self.lag_threshold as f64).min(most as f64);
        if self.ensure_even_distribution {
            return (1..=count)
                .find(|&size| count.is_multiple_of(size) && size as f64 >= replicas)
                .map(|size| size as f64);
        }
        Some(replicas)
    }
}
