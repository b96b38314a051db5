//! Connects a workload, a scaler and the HPA.

use super::hpa::Hpa;
use super::workload::{Conditions, Shape, Workload};

/// Tells the HPA what the number of replicas should be.
pub trait Scaler {
    /// Called in every second.
    fn observe(&mut self, _workload: &Workload) {}

    /// The metric divided by its target. `None` is an error, which leaves the replicas as they are.
    fn replicas(&mut self, workload: &Workload) -> Option<f64>;
}

/// A workload, and the HPA that sizes it.
pub struct ClosedLoop<S> {
    pub workload: Workload,
    pub hpa: Hpa,
    pub scaler: S,
}

impl<S: Scaler> ClosedLoop<S> {
    pub fn new(shape: Shape, hpa: Hpa, scaler: S) -> Self {
        Self { workload: Workload::new(shape), hpa, scaler }
    }

    /// `conditions` gets the seconds since the call. Returns each number of replicas that the workload had, in order.
    pub fn run(&mut self, seconds: u32, conditions: impl Fn(u32) -> Conditions) -> Vec<u32> {
        let mut sizes = vec![self.workload.replicas()];
        for second in 0..seconds {
            self.workload.step(&conditions(second));
            self.scaler.observe(&self.workload);
            if self.workload.now.is_multiple_of(Hpa::SYNC_PERIOD)
                && let Some(wanted) = self.scaler.replicas(&self.workload)
            {
                self.workload.scale_to(self.hpa.decide(self.workload.now, self.workload.replicas(), wanted));
                sizes.push(self.workload.replicas());
            }
        }
        sizes.dedup();
        sizes
    }
}
