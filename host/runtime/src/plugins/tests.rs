//! The pipeline's states, with a real guest. `unruly` drops the groups that are caught up, and misbehaves on request.

use std::sync::{Arc, LazyLock};

use lagline_config::{OnFailure, PluginArgument, Settings};
use lagline_engine::sim;
use lagline_sandbox::{Compiled, Plugin, Sandbox};
use lagline_store::recording::Entry;
use lagline_store::state::SavedState;

use super::pipeline::{Pipeline, PipelineOutput};

static UNRULY: LazyLock<Compiled> = LazyLock::new(|| {
    let wasm = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../plugins/dist/unruly.wasm")).unwrap();
    let sandbox = Sandbox::new().unwrap();
    sandbox.load(&sandbox.compile(&wasm).unwrap()).unwrap()
});

fn spec() -> lagline_config::PluginSpec {
    let mut settings = Settings::defaults();
    settings.plugins.plugins.push(PluginArgument::new("unruly.wasm", None));
    settings.plugin_specs().unwrap().remove(0)
}

fn unruly(act: &str) -> Plugin {
    Plugin::new(UNRULY.clone(), format!("{act:?}"), spec().limits)
}

fn restored_pipeline(act: &str, on_failure: OnFailure, saved: SavedState) -> Pipeline {
    Pipeline::of_one_plugin(lagline_config::PluginSpec { on_failure, ..spec() }, unruly(act), saved, None)
}

fn pipeline(act: &str, on_failure: OnFailure) -> Pipeline {
    restored_pipeline(act, on_failure, SavedState::default())
}

/// The group `idle` is caught up, and the groups in `behind` are not.
fn snapshot_at(seconds: u64, behind: &[&str]) -> Entry {
    let mut snapshot = sim::snapshot(|world| {
        world.topic("orders", &[10]).commit("idle", "orders", 0, 10);
        for group in behind {
            world.commit(group, "orders", 0, 4);
        }
    });
    snapshot.taken_at_unix_ms = seconds * 1000;
    Entry::Snapshot(Arc::new(snapshot))
}

fn failure_at(seconds: u64) -> Entry {
    Entry::Failure { at_unix_ms: seconds * 1000, some_broker_answered: false }
}

fn groups(output: &PipelineOutput) -> Option<Vec<&str>> {
    Some(output.snapshot.as_ref()?.groups.iter().map(|group| &*group.name).collect())
}

fn events(output: &PipelineOutput) -> Vec<String> {
    output.events.iter().map(|event| format!("{} {}", event.alert.identity.name, event.state())).collect()
}

#[tokio::test]
async fn each_failure_action_decides_what_is_published_until_the_plugin_recovers() {
    let cases = [
        (OnFailure::Keep, Some(vec!["pay"])),
        (OnFailure::Bypass, Some(vec!["idle", "new-poison", "pay"])),
        (OnFailure::Withhold, None),
    ];
    for (on_failure, while_failing) in cases {
        let mut pipeline = pipeline("trap-on-poison", on_failure);
        assert_eq!(groups(&pipeline.process(snapshot_at(0, &["pay"])).await), Some(vec!["pay"]));

        let failing = pipeline.process(snapshot_at(10, &["new-poison", "pay"])).await;
        assert_eq!(groups(&failing), while_failing);
        assert_eq!(failing.warnings.len(), 1);

        let recovered = pipeline.process(snapshot_at(20, &["new", "pay"])).await;
        assert_eq!(groups(&recovered), Some(vec!["new", "pay"]));
        assert!(recovered.warnings.is_empty());
    }
}

#[tokio::test]
async fn a_filter_that_has_never_worked_publishes_nothing_and_its_text_stays_in_the_log() {
    let output = pipeline("give-up", OnFailure::Keep).process(snapshot_at(0, &["pay"])).await;
    assert_eq!(groups(&output), None);
    assert!(output.warnings[0].for_the_log.contains("gave up") && !output.warnings[0].public.contains("gave up"));
}

#[tokio::test]
async fn a_plugin_that_keeps_failing_is_invoked_less_often_and_raises_an_alert() {
    let mut pipeline = pipeline("trap", OnFailure::Bypass);
    let mut invoked_on = Vec::new();
    let mut alerts = Vec::new();
    for cycle in 0..9 {
        let output = pipeline.process(snapshot_at(cycle * 10, &["pay"])).await;
        if !output.reports.is_empty() {
            invoked_on.push(cycle);
        }
        alerts.extend(events(&output).into_iter().map(|event| (cycle, event)));
    }
    assert_eq!(invoked_on, [0, 1, 3, 7]);
    assert_eq!(alerts, [(6, "LaglinePluginFailing firing".to_owned())]);
}

#[tokio::test]
async fn a_new_version_replaces_the_old_one_only_if_it_passes_its_trial() {
    let trials = |output: &PipelineOutput| {
        Vec::from_iter(output.reports.iter().map(|report| (report.is_trial, report.invocation.outcome.is_ok())))
    };
    let mut pipeline = pipeline("trap-on-poison", OnFailure::Withhold);
    pipeline.accept([(0, unruly("trap"))].into());
    let output = pipeline.process(snapshot_at(0, &["pay"])).await;
    assert_eq!(trials(&output), [(true, false), (false, true)]);
    assert_eq!(groups(&output), Some(vec!["pay"]));

    // A failed cycle gives the new version no trial, so it waits for the next snapshot.
    pipeline.accept([(0, unruly("behave"))].into());
    assert_eq!(trials(&pipeline.process(failure_at(10)).await), []);
    assert_eq!(trials(&pipeline.process(snapshot_at(20, &["pay"])).await), [(true, true)]);
    assert_eq!(groups(&pipeline.process(snapshot_at(30, &["a-poison"])).await), Some(vec!["a-poison"]));
}

#[tokio::test]
async fn stale_data_raises_an_alert_that_outlasts_a_restart_and_ends_with_the_next_snapshot() {
    let mut pipeline = pipeline("behave", OnFailure::Keep);
    pipeline.process(snapshot_at(0, &["pay"])).await;
    let at_the_limit = pipeline.process(failure_at(60)).await;
    assert!(!at_the_limit.is_stale && at_the_limit.events.is_empty());
    let past_the_limit = pipeline.process(failure_at(61)).await;
    assert!(past_the_limit.is_stale);
    assert_eq!(events(&past_the_limit), ["LaglineDataStale firing"]);

    let mut restarted = restored_pipeline("behave", OnFailure::Keep, pipeline.saved_state());
    assert!(restarted.process(failure_at(70)).await.events.is_empty());
    assert_eq!(restarted.alerts().count(), 1);
    assert_eq!(events(&restarted.process(snapshot_at(80, &["pay"])).await), ["LaglineDataStale resolved"]);
}
