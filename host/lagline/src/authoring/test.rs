//! `lagline plugin test`: the production pipeline on a recording, with a report instead of outputs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use bytesize::ByteSize;
use lagline_engine::Name;
use lagline_engine::alerts::HOST;
use lagline_engine::snapshot::Snapshot;
use lagline_export::catalogue::Selection;
use lagline_export::prometheus::text_of;
use lagline_sandbox::{Failure, LogLine};
use lagline_store::recording::{Entry, ReadError, Reader};
use lagline_store::state::Saved;

use super::project::{Project, SETTINGS};
use super::{effects, say};
use crate::cli::{Flags, Test};
use crate::playback;
use crate::plugins::{Loader, Pipeline, PluginArgument};

const SAMPLE: &[u8] = include_bytes!("../../embedded/sample.gz");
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
    alerts: Vec<String>,
    /// The newest.
    log: std::collections::VecDeque<String>,
    costs: BTreeMap<Name, (Vec<Duration>, ByteSize)>,
    failure: Option<(Name, Failure)>,
}

pub async fn run(Test { mut tested, recording, expect, update, all, mut plugin }: Test) -> anyhow::Result<()> {
    if tested.is_empty() && (plugin.plugins.is_empty() || Path::new(super::project::MANIFEST).exists()) {
        tested.push(this_project()?);
    }
    plugin.plugins.extend(tested);
    let mut loader = Loader::read(plugin.specs()?, plugin.cache_folder())?;
    let entries: Entries = match &recording {
        Some(path) => Box::new(playback::open(path)?),
        None => Box::new(Reader::open(SAMPLE)?),
    };

    let (mut run, settings) = (Run::default(), Flags::defaults().pipeline_settings()?);
    let shown = if all { usize::MAX } else { LINES_SHOWN };
    let pipeline = Pipeline::start(&mut loader, settings, Saved::default(), |name, log| run.note_log(name, log)).await;
    let pipeline = pipeline.inspect_err(|_| section("Log", &Vec::from(run.log.clone()), usize::MAX))?;
    run.play(pipeline, entries).await?;

    let source = recording.map_or("the built-in recording".to_owned(), |path| path.display().to_string());
    if let Some((plugin, failure)) = &run.failure {
        // Its last lines hold a panic's message or a traceback.
        section(
            "Log, newest last",
            &Vec::from_iter(run.log.iter().skip(run.log.len().saturating_sub(shown.max(100))).cloned()),
            usize::MAX,
        );
        section("Backtrace, innermost first", &failure.backtrace, usize::MAX);
        bail!("plugin {plugin} failed on snapshot {} of {source}: {failure}", run.snapshots);
    }
    let (before, after) = run.last.as_ref().with_context(|| format!("{source} holds no snapshot"))?;
    say(format!("{} snapshots over {} s, from {source}", run.snapshots, run.seconds));
    let on_rows = effects::on_rows(before, after);
    section("Effects on the last snapshot", &on_rows, shown);
    show_series(before, after, shown)?;
    section("Alerts", &run.alerts, shown);
    section("Log", &Vec::from(run.log.clone()), shown);
    section("Cost for one snapshot", &run.cost_lines(), usize::MAX);
    expect.map_or(Ok(()), |path| compare(&path, &[on_rows, run.alerts].concat(), update, shown))
}

fn this_project() -> anyhow::Result<PluginArgument> {
    let wasm = Project::read(Path::new("")).context("name a plugin to test")?.wasm_file();
    ensure!(wasm.exists(), "there is no {}: run `lagline plugin build`", wasm.display());
    Ok(PluginArgument::new(&wasm.display().to_string(), Path::new(SETTINGS).exists().then_some(SETTINGS)))
}

impl Run {
    /// Stops at the first failure.
    async fn play(&mut self, mut pipeline: Pipeline, entries: Entries) -> anyhow::Result<()> {
        let mut began = None;
        for entry in entries {
            let Ok(entry) = entry.inspect_err(|error| say(format!("The recording ends early: {error}"))) else { break };
            self.seconds = entry.at_unix_ms().saturating_sub(*began.get_or_insert(entry.at_unix_ms())) / 1000;
            // Copied here, or a plugin's time would include the copy.
            let (entry, before) = match entry {
                Entry::Snapshot(before) => (Entry::Snapshot(Arc::new((*before).clone())), Some(before)),
                failure => (failure, None),
            };
            let passage = pipeline.pass(entry).await;
            self.snapshots += u32::from(before.is_some());
            self.last = before.zip(passage.snapshot).or(self.last.take());
            let of_plugins = passage.events.iter().filter(|event| &*event.alert.source != HOST);
            self.alerts.extend(of_plugins.map(|event| effects::of_event(event, self.seconds)));
            ensure!(self.alerts.len() <= MAX_ALERT_LINES, "over {MAX_ALERT_LINES} alerts fired or were resolved");
            for report in passage.reports {
                self.note_log(&report.plugin, &report.turn.log);
                let (times, memory) = self.costs.entry(report.plugin.clone()).or_default();
                times.push(report.turn.time);
                *memory = report.turn.memory.max(*memory);
                if let Err(failure) = report.turn.outcome {
                    self.failure = Some((report.plugin, failure));
                    return Ok(());
                }
            }
        }
        let pending = pipeline.alerts().filter(|alert| alert.fired_at_unix_ms.is_none());
        self.alerts.extend(pending.map(|alert| effects::of_pending(alert)));
        Ok(())
    }

    fn note_log(&mut self, plugin: &str, lines: &[LogLine]) {
        self.log.extend(lines.iter().map(|line| format!("{plugin} {}: {}", line.level.as_str(), line.text)));
        self.log.drain(..self.log.len().saturating_sub(MAX_LOG_LINES));
    }

    fn cost_lines(&self) -> Vec<String> {
        let line = |(plugin, (times, memory)): (&Name, &(Vec<Duration>, ByteSize))| {
            let mut millis: Vec<_> = times.iter().map(|time| time.as_secs_f64() * 1e3).collect();
            millis.sort_by(f64::total_cmp);
            let (median, worst) = (millis[millis.len() / 2], millis[millis.len() - 1]);
            format!("{plugin}: {median:.2} ms median, {worst:.2} ms at worst, {memory} of memory")
        };
        self.costs.iter().map(line).collect()
    }
}

fn section(title: &str, lines: &[String], shown: usize) {
    say(format!("\n{title}{}", if lines.is_empty() { ": none" } else { "" }));
    show(lines, shown);
}

fn show(lines: &[String], shown: usize) {
    lines.iter().take(shown).for_each(|line| say(format!("  {}", lagline_engine::escape_controls(line))));
    if lines.len() > shown {
        say(format!("  and {} more, which --all shows", lines.len() - shown));
    }
}

/// Lines that only the first has, with `-`, then those that only the second has, with `+`.
fn show_difference<'a>(old: &[&'a str], new: &[&'a str], shown: usize) {
    for (sign, own, other) in [('-', old, new), ('+', new, old)] {
        let other: BTreeSet<_> = other.iter().collect();
        show(&Vec::from_iter(own.iter().filter(|it| !other.contains(it)).map(|it| format!("{sign} {it}"))), shown);
    }
}

fn show_series(before: &Snapshot, after: &Snapshot, shown: usize) -> anyhow::Result<()> {
    let texts = [text_of(before, &Selection::default())?, text_of(after, &Selection::default())?];
    let [before, after] = texts.each_ref().map(|text| Vec::from_iter(text.lines().filter(|it| !it.starts_with('#'))));
    say(format!("\nSeries of the last snapshot: {} before, {} after", before.len(), after.len()));
    show_difference(&before, &after, shown);
    Ok(())
}

fn compare(path: &Path, effects: &[String], update: bool, shown: usize) -> anyhow::Result<()> {
    let file = path.display();
    if update {
        let text: String = effects.iter().map(|line| format!("{line}\n")).collect();
        lagline_store::write_atomically(path, text.as_bytes()).with_context(|| format!("cannot write {file}"))?;
        say(format!("\nWrote {file}"));
        return Ok(());
    }
    let bytes = lagline_files::read_bounded(path, MAX_EXPECTED_FILE);
    let bytes = bytes.with_context(|| format!("cannot read {file}, which --update writes"))?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let expected: Vec<_> = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let found: Vec<_> = effects.iter().map(String::as_str).collect();
    // In any order, since a plugin may give its points in any.
    if BTreeSet::from_iter(&expected) != BTreeSet::from_iter(&found) {
        say("\nExpected (-) and found (+)");
        show_difference(&expected, &found, shown);
        bail!("the effects differ from {file}: if they are right, add --update");
    }
    say(format!("\nThe effects are those in {file}"));
    Ok(())
}
