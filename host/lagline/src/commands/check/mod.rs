//! `lagline check`: reports every error in the settings, and then what works on each cluster. It changes nothing.

mod background_requests;
mod brokers;
mod cycle;
mod report;

use std::sync::Arc;

use anyhow::ensure;
use lagline_config::{Cluster, Diagnostics, Settings};
use lagline_engine::model::{Input, escape_controls};
use lagline_inputs::Inputs;
use lagline_runtime::plugins::{Loader, describe_input_error};
use lagline_runtime::scheduler::log_client_warnings;
use lagline_runtime::{advice, check_state_file};

use self::report::{Report, count};
use crate::terminal::print_line;

pub async fn run(clusters: Vec<Cluster>, diagnostics: Diagnostics, offline: bool) -> anyhow::Result<()> {
    let mut report = Report::default();
    print_line("Settings");
    for error in &diagnostics.errors {
        report.fail(error);
    }
    for warning in &diagnostics.warnings {
        report.note(warning);
    }
    let mut errors = Vec::new();
    errors.extend(clusters.first().and_then(|cluster| cluster.settings.listener.build().err()));
    errors.extend(lagline_config::check_output_files(&clusters).err());
    let mut clients = Vec::new();
    for Cluster { name, settings } in &clusters {
        let mut cluster_errors = Vec::new();
        clients.extend(client_settings(settings, &mut cluster_errors));
        check_outputs_and_plugins(settings, &mut cluster_errors).await;
        errors.extend(cluster_errors.into_iter().map(|error| Cluster::name_in_error(name.as_deref(), error)));
    }
    for error in &errors {
        report.fail(advice::describe_chain(&**error));
    }
    // A setting with an error has its default, which could lead to the wrong host. So nothing is connected to.
    ensure!(report.failures == 0, "the settings have {}", count(report.failures, "error"));
    report.ok("no errors");
    if offline {
        return Ok(());
    }

    for (cluster, client) in clusters.iter().zip(clients) {
        match &cluster.name {
            Some(name) => print_line(format!("\nCluster {}", escape_controls(name))),
            None => print_line("\nKafka"),
        }
        check_kafka(&cluster.settings, client, &mut report).await;
        check_inputs(&cluster.settings, &mut report).await?;
    }
    ensure!(report.failures == 0, "{} failed", count(report.failures, "check"));
    Ok(())
}

/// TLS and SASL are built apart, so that an error in one does not hide an error in the other.
fn client_settings(settings: &Settings, errors: &mut Vec<anyhow::Error>) -> Option<lagline_kafka::Settings> {
    let monitoring = &settings.monitoring;
    let tls = keep_error(monitoring.tls.build(), errors);
    let sasl = keep_error(monitoring.sasl.build(), errors);
    keep_error(monitoring.client_settings_with(tls?, sasl?, settings.end_to_end.is_enabled()), errors)
}

/// Takes the steps of a start that write nothing, and goes on after one fails.
async fn check_outputs_and_plugins(settings: &Settings, errors: &mut Vec<anyhow::Error>) {
    keep_error(settings.pipeline_settings(), errors);
    keep_error(settings.end_to_end.plan(), errors);
    for sink in settings.outputs.sinks(&Arc::default(), settings.warm_up(), &settings.instance_id()) {
        keep_error(sink, errors);
    }
    keep_error(settings.input_specs(), errors);
    keep_error(check_state_file(settings), errors);
    for spec in keep_error(settings.plugin_specs(), errors).unwrap_or_default() {
        if let Some(loader) = keep_error(Loader::read(vec![spec], settings.plugins.cache_folder()), errors) {
            keep_error(loader.try_each().await, errors);
        }
    }
}

fn keep_error<T>(result: anyhow::Result<T>, errors: &mut Vec<anyhow::Error>) -> Option<T> {
    result.map_err(|error| errors.push(error)).ok()
}

async fn check_kafka(settings: &Settings, mut client: lagline_kafka::Settings, report: &mut Report) {
    log_client_warnings(&mut client);
    let monitoring = &settings.monitoring;
    if !brokers::check(&client, monitoring.budget().request_timeout, report).await {
        return;
    }
    if let Some(snapshot) = cycle::check(monitoring, &client, report).await {
        background_requests::check(settings, &client, snapshot, report).await;
    }
}

async fn check_inputs(settings: &Settings, report: &mut Report) -> anyhow::Result<()> {
    let inputs = Inputs::start(settings.input_specs()?)?;
    inputs.until_first_reads().await;
    for (spec, error) in inputs.errors() {
        report.fail(describe_input_error(spec, &error));
    }
    for Input { plugin, name, content, .. } in inputs.current() {
        if let Some(content) = content {
            report.ok(format!("the input {name} of plugin {plugin} can be read (entries: {})", content.entries.len()));
        }
    }
    Ok(())
}
