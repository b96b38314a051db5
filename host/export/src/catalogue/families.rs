//! Gauges whose labels only plugins know: those that they derive, and the alerts.

use std::borrow::Cow;

use lagline_engine::Name;
use lagline_engine::snapshot::{Gauge, Labels, Snapshot};

use super::{Names, Selection, gauge};
use crate::Health;

const ALERT_IN_OTLP: &str = "lagline.alert";

pub(super) const ALERT: Names = Names {
    prometheus: "lagline_alert",
    otlp: gauge(ALERT_IN_OTLP, ""),
    help: "1 for each pending or firing alert, with all its labels.",
};

pub(crate) struct Family<'a> {
    pub prometheus: &'a str,
    pub otlp: &'a str,
    pub help: &'a str,
    /// A label with an empty value is left out of the outputs.
    pub points: Cow<'a, [(Labels, f64)]>,
    /// The cluster's constant labels that go on its points.
    pub constants: Labels,
}

impl Selection {
    pub(crate) fn derived<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = Family<'a>> {
        let kept = snapshot.gauges.iter().filter(|gauge| self.keeps(&gauge.name));
        kept.map(|gauge| Family {
            prometheus: &gauge.name,
            otlp: &gauge.name,
            help: &gauge.help,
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

    pub(crate) fn alerts(&self, health: &Health) -> Option<Family<'static>> {
        let state = Name::from("alertstate");
        let points = health.alerts.iter().map(|alert| {
            let mut labels = alert.labels.clone();
            labels.insert(state.clone(), alert.state().into());
            (labels, 1.0)
        });
        let Names { prometheus, help, .. } = ALERT;
        // `alert_key` tells any two alerts apart, whatever constant labels they get.
        let constants = self.labels.clone();
        self.keeps(prometheus).then(|| Family {
            prometheus,
            otlp: ALERT_IN_OTLP,
            help,
            points: points.collect(),
            constants,
        })
    }
}
