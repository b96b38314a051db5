//! The alerts that lagline raises about itself, since its silence would otherwise look like health.

use std::time::Duration;

use lagline_engine::Name;
use lagline_engine::alerts::{Book, HOST, Identity, Raised, Subject};
use lagline_engine::snapshot::Labels;

use super::slot::Slot;

fn identity(name: &str, plugin: Option<&Name>) -> Identity {
    let labels = plugin.map(|plugin| ("plugin".into(), plugin.clone())).into_iter().collect();
    Identity { name: name.into(), subject: Subject::Labels(labels) }
}

/// `unpublished_for` is `None` when this cycle published a snapshot.
pub(super) fn raise(
    book: &Book,
    slots: &[Slot],
    unpublished_for: Option<Duration>,
    stale_after: Duration,
) -> Vec<Raised> {
    // One from a state file goes on until this run knows better.
    let fires = |identity: &Identity| book.firing(HOST).any(|alert| alert.identity == *identity);
    let raised = |identity: Identity, summary: String, after: Duration| {
        let mut labels = if let Subject::Labels(labels) = &identity.subject { labels.clone() } else { Labels::new() };
        labels.insert("severity".into(), "warning".into());
        let annotations = [("summary".into(), summary.into())].into();
        Raised { identity, labels, annotations, for_ms: after.as_millis() as u64 }
    };

    let stale = identity("LaglineDataStale", None);
    let is_stale = unpublished_for.is_some_and(|time| time > stale_after || fires(&stale));
    let summary = "lagline has no fresh snapshot, so it can neither raise nor resolve alerts about Kafka: see its log";
    let stale = is_stale.then(|| raised(stale, summary.to_owned(), Duration::ZERO));

    let failing = slots.iter().filter_map(|slot| {
        let (name, failing) = (&slot.spec.name, identity("LaglinePluginFailing", Some(&slot.spec.name)));
        // Not the message: it may quote a name that the plugin is there to hide.
        let cause = slot.failure.as_ref().map(|failure| failure.kind.as_str());
        let cause = cause.or((!slot.has_had_a_turn && fires(&failing)).then_some("before the restart"))?;
        Some(raised(failing, format!("plugin {name} is failing ({cause}): see lagline's log"), stale_after))
    });
    stale.into_iter().chain(failing).collect()
}
