//! The alerts that lagline raises about itself, because its silence would otherwise look like a healthy cluster.

use std::time::Duration;

use lagline_engine::alerts::{AlertStore, HOST, Identity, RaisedAlert, Subject};
use lagline_engine::model::Labels;

use super::stage::Stage;

const STALE_SUMMARY: &str =
    "lagline has no fresh snapshot, so it can neither raise nor resolve alerts about Kafka: see its log";

/// `unpublished_for` is the time since the last published snapshot, or `None` if this cycle published one.
pub(super) fn conditions(
    store: &AlertStore,
    stages: &[Stage],
    unpublished_for: Option<Duration>,
    stale_after: Duration,
) -> Vec<RaisedAlert> {
    // An alert that was restored from the state file goes on firing until this run knows better.
    let is_firing = |condition: &RaisedAlert| store.firing(HOST).any(|alert| alert.identity == condition.identity);
    let mut conditions = Vec::new();

    let stale = condition("LaglineDataStale", Labels::new(), STALE_SUMMARY, Duration::ZERO);
    if unpublished_for.is_some_and(|time| time > stale_after || is_firing(&stale)) {
        conditions.push(stale);
    }
    for stage in stages {
        let name = &stage.spec.name;
        // The failure's message is left out, because it may quote a name that the plugin is there to hide.
        let failure = stage.failure.as_ref().or(stage.source.failure.as_ref());
        let cause = failure.map_or("before the restart", |failure| failure.kind.as_str());
        let summary = format!("plugin {name} is failing ({cause}): see lagline's log");
        let failing =
            condition("LaglinePluginFailing", [("plugin".into(), name.clone())].into(), &summary, stale_after);
        if failure.is_some() || (!stage.was_invoked && is_firing(&failing)) {
            conditions.push(failing);
        }
        for input in stage.inputs.iter().filter(|input| input.is_stale) {
            let summary = format!("the input {} of plugin {name} cannot be read: see lagline's log", input.name);
            let subject = [("plugin".into(), name.clone()), ("input".into(), input.name.clone())].into();
            conditions.push(condition("LaglineInputStale", subject, &summary, stale_after));
        }
    }
    conditions
}

fn condition(name: &str, subject: Labels, summary: &str, pending_for: Duration) -> RaisedAlert {
    let mut labels = subject.clone();
    labels.insert("severity".into(), "warning".into());
    RaisedAlert {
        identity: Identity { name: name.into(), subject: Subject::Labels(subject) },
        labels,
        annotations: [("summary".into(), summary.into())].into(),
        for_ms: pending_for.as_millis() as u64,
    }
}
