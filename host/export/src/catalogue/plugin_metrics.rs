//! The metrics whose labels are not known in advance: the gauges that plugins derive, and the alerts.

use std::borrow::Cow;
use std::sync::Arc;

use lagline_engine::Name;
use lagline_engine::alerts::Alert;
use lagline_engine::model::{Gauge, Labels, Snapshot};

use super::names::{Names, gauge};
use super::selection::Selection;

const ALERT_IN_OTLP: &str = "lagline.alert";

pub(super) const ALERT: Names = Names {
    prometheus: "lagline_alert",
    otlp: gauge(ALERT_IN_OTLP, ""),
    help: "1 for each pending or firing alert, with all the alert's labels.",
};

/// A gauge or a counter with all its points.
pub struct Family<'a> {
    pub prometheus: &'a str,
    pub otlp: &'a str,
    pub help: &'a str,
    pub is_counter: bool,
    /// A label with an empty value is left out of the outputs.
    pub points: Cow<'a, [(Labels, f64)]>,
    /// The constant labels of the cluster that apply to this gauge's points.
    pub constants: Labels,
}

impl Selection {
    /// The gauges that plugins derived, without the excluded ones.
    pub fn derived<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = Family<'a>> {
        let kept = snapshot.gauges.iter().filter(|gauge| self.keeps(&gauge.name));
        kept.map(|gauge| Family {
            prometheus: &gauge.name,
            otlp: &gauge.name,
            help: &gauge.help,
            is_counter: gauge.is_counter,
            points: Cow::from(&gauge.points),
            constants: self.constants_for(gauge),
        })
    }

    /// A gauge does not get a constant label whose name it uses itself. With a constant `team=core`, the total of the
    /// rows without a team would otherwise be the same series as the total of the team `core`.
    fn constants_for(&self, gauge: &Gauge) -> Labels {
        let mut constants = self.labels.clone();
        constants.retain(|name, _| gauge.points.iter().all(|(labels, _)| !labels.contains_key(name)));
        constants
    }

    /// The `lagline_alert` gauge, or `None` if that gauge is excluded.
    pub fn alerts(&self, alerts: &[Arc<Alert>]) -> Option<Family<'static>> {
        if !self.keeps(ALERT.prometheus) {
            return None;
        }
        let state_label = Name::from("alertstate");
        let points = alerts.iter().map(|alert| {
            let mut labels = alert.labels.clone();
            labels.insert(state_label.clone(), alert.state().into());
            (labels, 1.0)
        });
        Some(Family {
            prometheus: ALERT.prometheus,
            otlp: ALERT_IN_OTLP,
            help: ALERT.help,
            is_counter: false,
            points: points.collect(),
            // The `alert_key` label tells any two alerts apart, whatever constant labels they get.
            constants: self.labels.clone(),
        })
    }
}
