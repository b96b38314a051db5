//! Closes the loop around an autoscaler on the simulator. All times are seconds, and all rates are records per second.

mod closed_loop;
mod hpa;
mod keda;
mod observer;
mod traces;
mod workload;

pub use self::closed_loop::{ClosedLoop, Scaler};
pub use self::hpa::Hpa;
pub use self::keda::KedaRule;
pub use self::observer::Observer;
pub use self::traces::Trace;
pub use self::workload::{Conditions, Cost, Shape, Workload};
