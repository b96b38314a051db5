//! Kubernetes' horizontal pod autoscaler for one external metric, as its documentation describes it.

#[derive(Clone, Debug)]
pub struct Hpa {
    pub max_replicas: u32,
    /// A change of at most this share is ignored.
    pub tolerance: f64,
    /// The highest recommendation of this many seconds decides about scaling down.
    pub scale_down_window: u32,
    recommendations: Vec<(u32, u32)>,
}

impl Hpa {
    pub const SYNC_PERIOD: u32 = 15;

    /// The tolerance and the limits on scaling up are Kubernetes' defaults, and the minimum is one replica.
    pub fn new(max_replicas: u32, scale_down_window: u32) -> Self {
        Self { max_replicas, tolerance: 0.1, scale_down_window, recommendations: Vec::new() }
    }

    pub fn decide(&mut self, now: u32, present: u32, wanted: f64) -> u32 {
        if self.recommendations.is_empty() {
            self.recommendations.push((now, present));
        }
        let is_within_tolerance = (wanted / f64::from(present) - 1.0).abs() <= self.tolerance;
        let recommended = if is_within_tolerance { present } else { wanted.ceil() as u32 };
        self.recommendations.retain(|&(time, _)| now - time < self.scale_down_window);
        self.recommendations.push((now, recommended));
        let size = if recommended > present {
            recommended.min((2 * present).max(present + 4))
        } else {
            self.recommendations.iter().map(|&(_, size)| size).fold(0, u32::max).min(present)
        };
        size.clamp(1, self.max_replicas)
    }
}
