//! Gauges whose labels only plugins know: those that they derive, and the alerts.

use std::borrow::Cow;

use lagline_engine::Name;
use lagline_engine::snapshot::{Labels, Snapshot};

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
    pub points: Cow<'a, [(Labels, f64)]>,
}

impl Selection {
    pub(crate) fn derived<'a>(&self, snapshot: &'a Snapshot) -> impl Iterator<Item = Family<'a>> {
        let kept = snapshot.gauges.iter().filter(|gauge| self.keeps(&gauge.name));
        kept.map(|it| Family { prometheus: &it.name, otlp: &it.name, help: &it.help, points: Cow::from(&it.points) })
    }

    pub(crate) fn alerts(&self, health: &Health) -> Option<Family<'static>> {
        let state = Name::from("alertstate");
        let points = health.alerts.iter().map(|alert| {
            let mut labels = alert.labels.clone();
            labels.insert(state.clone(), alert.state().into());
            (labels, 1.0)
        });
        let Names { prometheus, help, .. } = ALERT;
        self.keeps(prometheus).then(|| Family { prometheus, otlp: ALERT_IN_OTLP, help, points: points.collect() })
    }
}
