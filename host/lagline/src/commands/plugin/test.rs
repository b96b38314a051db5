//! `lagline plugin test`: runs the production pipeline on a recording, and prints a report of what the plugins did.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use bytesize::ByteSize;
use lagline_config::{PluginArgument, Plugins, Settings, Test};
use lagline_engine::Name;
use lagline_engine::alerts::HOST;
use lagline_engine::collect::ExternalGroup;
use lagline_engine::model::{Input, InputContent, Labels, Snapshot, escape_controls};
use lagline_export::catalogue::Selection;
use lagline_export::prometheus::text_of;
use lagline_inputs::{InputSource, read_files};
use lagline_runtime::open_recording;
use lagline_runtime::plugins::{Loader, Pipeline, describe_failure, describe_input_error, describe_log_line};
use lagline_sandbox::{Failure, LogLine};
use lagline_store::recording::{Entry, ReadError, Reader};
use lagline_store::state::SavedState;

use super::effects;
use super::project::{MANIFEST, Project, SETTINGS};
use crate::terminal::print_line;

const SAMPLE: &[u8] = include_bytes!("../../../embedded/sample.gz");
const LINES_SHOWN: usize = 12;
const MAX_LOG_LINES: usize = 10_000;
const MAX_ALERT_LINES: usize = 1_000_000;
const MAX_EXPECTED_FILE: ByteSize = ByteSize::mib(256);

type Entries = Box<dyn Iterator<Item = Result<Entry, ReadError>>>;

#[derive(Default)]
struct Run {
    snapshots: u32,
    seconds: u64,
    /// The last snapshot, before and after the plugins.
    last: Option<(Arc<Snapshot>, Arc<Snapshot>)>,
    /// What the source plugins gave for the last snapshot.
    external_groups: Vec<ExternalGroup>,
    alerts: Vec<String>,
    /// The newest lines that the plugins logged.
    log: std::collections::VecDeque<String>,
    /// For each plugin, the time of every invocation and the most memory that it had.
    costs: BTreeMap<Name, (Vec<Duration>, ByteSize)>,
    failure: Option<(Name, Failure)>,
}

pub async fn run(Test { mut tested, recording, expect, update, all, mut plugins }: Test) -> anyhow::Result<()> {
    if tested.is_empty() && (plugins.plugins.is_empty() || Path::new(MANIFEST).exists()) {
        tested.push(this_project()?);
    }
    plugins.plugins.extend(tested);
    let mut loader = Loader::read(plugins.specs(&Labels::new())?, plugins.cache_folder())?;
    let entries: Entries = match &recording {
        Some(path) => Box::new(open_recording(path)?),
        None => Box::new(Reader::open(SAMPLE)?),
    };

    let mut run = Run::default();
    // A link would put this machine's name into the expected effects.
    let settings = lagline_config::PipelineSettings { page_url: None, ..Settings::defaults().pipeline_settings()? };
    let keep_log = |plugin: &str, lines: &[LogLine]| run.keep_log(plugin, lines);
    let pipeline = Pipeline::start(&mut loader, settings, SavedState::default(), None, keep_log).await;
    let pipeline = pipeline.inspect_err(|_| section("Log", run.log.make_contiguous(), usize::MAX))?;
    run.play(pipeline, entries, &read_input_files(&plugins)?).await?;

    let max_lines = if all { usize::MAX } else { LINES_SHOWN };
    let source = recording.map_or("the built-in recording".to_owned(), |path| path.display().to_string());
    let log = Vec::from(run.log.clone());
    if let Some((plugin, failure)) = &run.failure {
        // The last lines of the log hold a panic's message or a traceback.
        section("Log, newest last", &log[log.len().saturating_sub(max_lines.max(100))..], usize::MAX);
        section("Backtrace, innermost first", &failure.backtrace, usize::MAX);
        bail!("plugin {plugin} failed on snapshot {} of {source}: {}", run.snapshots, describe_failure(failure));
    }
    let (before, after) = run.last.as_ref().with_context(|| format!("{source} holds no snapshot"))?;
    print_line(format!("{} snapshots over {} s, from {source}", run.snapshots, run.seconds));
    let on_rows = [effects::of_sources(&run.external_groups), effects::on_rows(before, after)].concat();
    section("Effects on the last snapshot", &on_rows, max_lines);
    show_series(before, after, max_lines)?;
    section("Alerts", &run.alerts, max_lines);
    section("Log", &log, max_lines);
    section("Cost for one snapshot", &run.cost_lines(), usize::MAX);

    let Some(path) = expect else { return Ok(()) };
    let effects = [on_rows, run.alerts].concat();
    if update { write_expected(&path, &effects) } else { compare_with_expected(&path, &effects, max_lines) }
}

/// Files take the place of the recorded inputs of the same names. A test reads no URL and no topic.
fn read_input_files(plugins: &Plugins) -> anyhow::Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for spec in plugins.inputs.specs(None)? {
        let InputSource::Files(pattern) = &spec.source else { continue };
        let entries =
            read_files(pattern, spec.max_size).map_err(|error| anyhow!(describe_input_error(&spec, &error)))?;
        let content = Some(InputContent::new(entries));
        inputs.push(Input { plugin: spec.plugin, name: spec.name, content, age_ms: Some(0), is_stale: false });
    }
    Ok(inputs)
}

fn this_project() -> anyhow::Result<PluginArgument> {
    let wasm = Project::read(Path::new("")).context("name a plugin to test")?.built_wasm_file()?;
    Ok(PluginArgument::new(&wasm.display().to_string(), Path::new(SETTINGS).exists().then_some(SETTINGS)))
}

impl Run {
    /// Passes the recording through the pipeline, and stops at a plugin's first failure.
    async fn play(&mut self, mut pipeline: Pipeline, entries: Entries, input_files: &[Input]) -> anyhow::Result<()> {
        let mut first_unix_ms = None;
        for entry in entries {
            let mut entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    print_line(format!("The recording ends early: {error}"));
                    break;
                }
            };
            self.seconds = entry.at_unix_ms().saturating_sub(*first_unix_ms.get_or_insert(entry.at_unix_ms())) / 1000;
            let mut before = None;
            let mut source_reports = Vec::new();
            if let Entry::Snapshot(snapshot) = &mut entry {
                self.snapshots += 1;
                let inputs = &mut Arc::make_mut(snapshot).inputs;
                inputs.retain(|input| {
                    input_files.iter().all(|file| (&file.plugin, &file.name) != (&input.plugin, &input.name))
                });
                inputs.extend_from_slice(input_files);
                let (groups, reports) = pipeline.read_sources(&snapshot.inputs, snapshot.taken_at_unix_ms).await;
                (self.external_groups, source_reports) = (groups.read, reports);
                // The copy is made here, because otherwise it would count toward the first plugin's time.
                before = Some(Arc::new(Snapshot::clone(snapshot)));
            }
            let output = pipeline.process(entry).await;
            if let (Some(before), Some(after)) = (before, output.snapshot) {
                self.last = Some((before, after));
            }
            let from_plugins = output.events.iter().filter(|event| &*event.alert.source != HOST);
            self.alerts.extend(from_plugins.map(|event| effects::of_event(event, self.seconds)));
            ensure!(self.alerts.len() <= MAX_ALERT_LINES, "over {MAX_ALERT_LINES} alerts fired or were resolved");
            for report in source_reports.into_iter().chain(output.reports) {
                self.keep_log(&report.plugin, &report.invocation.log);
                let (times, memory) = self.costs.entry(report.plugin.clone()).or_default();
                times.push(report.invocation.time);
                *memory = report.invocation.memory.max(*memory);
                if let Err(failure) = report.invocation.outcome {
                    self.failure = Some((report.plugin, failure));
                    return Ok(());
                }
            }
        }
        let pending = pipeline.alerts().filter(|alert| alert.fired_at_unix_ms.is_none());
        self.alerts.extend(pending.map(|alert| effects::of_pending(alert)));
        Ok(())
    }

    fn keep_log(&mut self, plugin: &str, lines: &[LogLine]) {
        for line in lines {
            self.log.push_back(format!("{plugin} {}: {}", line.level.as_str(), describe_log_line(line)));
        }
        self.log.drain(..self.log.len().saturating_sub(MAX_LOG_LINES));
    }

    fn cost_lines(&self) -> Vec<String> {
        let line = |(plugin, (times, memory)): (&Name, &(Vec<Duration>, ByteSize))| {
            let mut millis: Vec<_> = times.iter().map(|time| time.as_secs_f64() * 1e3).collect();
            millis.sort_by(f64::total_cmp);
            let median = millis[millis.len() / 2];
            let worst = millis[millis.len() - 1];
            format!("{plugin}: {median:.2} ms median, {worst:.2} ms at worst, {memory} of memory")
        };
        self.costs.iter().map(line).collect()
    }
}

fn section(title: &str, lines: &[String], max_lines: usize) {
    print_line(format!("\n{title}{}", if lines.is_empty() { ": none" } else { "" }));
    show(lines, max_lines);
}

fn show(lines: &[String], max_lines: usize) {
    for line in lines.iter().take(max_lines) {
        print_line(format!("  {}", escape_controls(line)));
    }
    if lines.len() > max_lines {
        print_line(format!("  and {} more, which --all shows", lines.len() - max_lines));
    }
}

/// Shows the lines that only `old` has, with `-`, and then those that only `new` has, with `+`.
fn show_difference<'a>(old: &[&'a str], new: &[&'a str], max_lines: usize) {
    for (sign, lines, other) in [('-', old, new), ('+', new, old)] {
        let other = BTreeSet::from_iter(other);
        let only_here = lines.iter().filter(|line| !other.contains(line));
        show(&Vec::from_iter(only_here.map(|line| format!("{sign} {line}"))), max_lines);
    }
}

fn show_series(before: &Snapshot, after: &Snapshot, max_lines: usize) -> anyhow::Result<()> {
    let before = text_of(before, &Selection::default())?;
    let after = text_of(after, &Selection::default())?;
    let before = lines_without_comments(&before);
    let after = lines_without_comments(&after);
    print_line(format!("\nSeries of the last snapshot: {} before, {} after", before.len(), after.len()));
    show_difference(&before, &after, max_lines);
    Ok(())
}

fn lines_without_comments(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
}

fn write_expected(path: &Path, effects: &[String]) -> anyhow::Result<()> {
    let file = path.display();
    let text: String = effects.iter().map(|line| format!("{line}\n")).collect();
    lagline_store::write_atomically(path, text.as_bytes()).with_context(|| format!("cannot write {file}"))?;
    print_line(format!("\nWrote {file}"));
    Ok(())
}

fn compare_with_expected(path: &Path, effects: &[String], max_lines: usize) -> anyhow::Result<()> {
    let file = path.display();
    let text = lagline_files::read_text(path, MAX_EXPECTED_FILE);
    let text = text.with_context(|| format!("cannot read {file}, which --update writes"))?;
    let expected = lines_without_comments(&text);
    let found = Vec::from_iter(effects.iter().map(String::as_str));
    // The order does not count, because a plugin may return its points in any order.
    if BTreeSet::from_iter(&expected) != BTreeSet::from_iter(&found) {
        print_line("\nExpected (-) and found (+)");
        show_difference(&expected, &found, max_lines);
        bail!("the effects differ from {file}: if they are right, add --update");
    }
    print_line(format!("\nThe effects are those in {file}"));
    Ok(())
}
