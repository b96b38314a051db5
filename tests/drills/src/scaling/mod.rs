//! Closes the loop around an autoscaler on the simulator. All times are seconds, and all rates are records per second.

mod hpa;
mod keda;
mod observer;
mod traces;
mod workload;

pub use self::hpa::Hpa;
pub use self::keda::KedaRule;
pub use self::observer::Observer;
pub use self::traces::{Conditions, Trace};
pub use self::workload::{Shape, Workload};

/// What running a trace has cost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub replica_seconds: u64,
    pub records: f64,
    /// The records that waited for longer than [`Workload::LATE_AFTER`].
    pub late_records: f64,
    /// How often the number of replicas was changed.
    pub changes: u32,
}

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
