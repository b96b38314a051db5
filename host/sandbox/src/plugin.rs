//! A plugin with its settings, and its turn on each snapshot.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use lagline_engine::alerts::Alert;
use lagline_engine::decisions::{Accepted, Decisions, Table};
use lagline_engine::snapshot::{Labels, Snapshot};
use wasmtime::component::Resource;
use wasmtime::{Store, UpdateDeadline};

use crate::bindings::{alert, derive, filter, relabel};
use crate::host::Host;
use crate::limits::Ticker;
use crate::{Compiled, Failure, FailureKind, KnownBeforeFailure, Limits, LoadError, LogLine, decisions};

/// What the host keeps for a plugin. It outlives instances.
pub type State = Arc<[u8]>;

/// What a plugin's turn needs beside the snapshot.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub firing: Vec<Arc<Alert>>,
    pub series_per_row: BTreeMap<Table, u32>,
    /// The labels that the outputs add to every series of the cluster.
    pub constant_labels: Labels,
}

/// How a plugin can change a snapshot's rows.
#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    pub can_cut: bool,
    pub can_edit: bool,
}

pub struct Turn<Outcome> {
    pub outcome: Outcome,
    pub log: Vec<LogLine>,
    pub time: Duration,
    pub memory: ByteSize,
}

pub struct Plugin {
    compiled: Compiled,
    settings_json: String,
    limits: Limits,
    /// `None` after a failure: a trapped instance refuses calls, and an interrupted one is in no known state.
    instance: Option<(Store<Host>, Exports)>,
}

struct Exports {
    filter: Option<filter::Guest>,
    relabel: Option<relabel::Guest>,
    alert: Option<alert::Guest>,
    derive: Option<derive::Guest>,
}

impl Plugin {
    pub fn new(compiled: Compiled, settings_json: String, limits: Limits) -> Self {
        Self { compiled, settings_json, limits, instance: None }
    }

    /// Makes and configures an instance now, to learn of bad settings before the first snapshot.
    pub async fn start(&mut self, state: &State) -> Turn<Result<(), LoadError>> {
        let (began, mut store) = (Instant::now(), self.new_store(state));
        let exports = limited(&mut store, async |store| self.instantiate(store).await).await;
        let (log, memory) = (store.data().log.take(), store.data().memory.used());
        let outcome = exports.map(|exports| self.instance = Some((store, exports))).map_err(|failure| {
            if failure.kind == FailureKind::Error {
                LoadError::Settings(failure.message)
            } else {
                LoadError::Start(failure)
            }
        });
        Turn { outcome, log, time: began.elapsed(), memory }
    }

    /// Judged by the interfaces that it exports.
    pub fn abilities(&self) -> Abilities {
        Abilities { can_cut: self.compiled.filter.is_some(), can_edit: self.compiled.relabel.is_some() }
    }

    /// Frees the instance. The next turn makes a new one, which sees the state of that time.
    pub fn stop(&mut self) {
        self.instance = None;
    }

    /// Shows the plugin `snapshot`, and applies and returns its decisions.
    /// After a failure `snapshot` and `state` are as they were.
    pub async fn run(
        &mut self,
        snapshot: &mut Arc<Snapshot>,
        state: &mut State,
        context: Context,
    ) -> Turn<Result<Accepted, Failure>> {
        let began = Instant::now();
        let (store, exports) = self.instance.take().unzip();
        let mut store = store.unwrap_or_else(|| self.new_store(state));
        let constant_labels = context.constant_labels.clone();
        (store.data_mut().snapshot, store.data_mut().context) = (snapshot.clone(), context);
        let mut known = KnownBeforeFailure::default();
        let answer = limited(&mut store, async |store| {
            let exports = match exports {
                Some(exports) => exports,
                None => self.instantiate(store).await?,
            };
            Ok((exports.decide(store, &mut known).await?, exports))
        });
        let answer = answer.await;
        (store.data_mut().snapshot, store.data_mut().context) = Default::default();

        let (log, memory) = (store.data().log.take(), store.data().memory.used());
        let outcome = answer.and_then(|(decisions, exports)| {
            let accepted = decisions.apply_with(snapshot, &constant_labels);
            let accepted = accepted.map_err(|why| FailureKind::Refused.because(why.to_string()))?;
            *state = store.data().state.clone();
            self.instance = Some((store, exports));
            Ok(accepted)
        });
        let outcome = outcome.map_err(|failure| Failure { known, ..failure });
        Turn { outcome, log, time: began.elapsed(), memory }
    }

    /// Asks a new instance only for its cuts, and for its edits if `with_edits`, and applies and saves nothing. It is
    /// for a plugin that fails in a later call and sits this snapshot out. If these calls fail too, less is known.
    pub async fn ask_about_rows(
        &self,
        snapshot: &Arc<Snapshot>,
        state: &State,
        context: Context,
        with_edits: bool,
    ) -> KnownBeforeFailure {
        let mut store = self.new_store(state);
        (store.data_mut().snapshot, store.data_mut().context) = (snapshot.clone(), context);
        let mut known = KnownBeforeFailure::default();
        let asked = limited(&mut store, async |store| {
            let mut exports = self.instantiate(store).await?;
            exports.relabel.take_if(|_| !with_edits);
            exports.decide_on_rows(store, &mut known).await
        });
        _ = asked.await;
        KnownBeforeFailure { has_no_edits: known.has_no_edits && with_edits, ..known }
    }

    fn new_store(&self, state: &State) -> Store<Host> {
        let mut store = Store::new(self.compiled.component.engine(), Host::new(self.limits, state.clone()));
        store.limiter(|host| &mut host.memory);
        store.set_hostcall_fuel(self.limits.answer.0.try_into().unwrap_or(usize::MAX));
        store.epoch_deadline_callback(|store| match store.data() {
            host if Instant::now() < host.deadline => Ok(UpdateDeadline::Continue(1)),
            host => Err(host.limits.out_of_time().into()),
        });
        store
    }

    async fn instantiate(&self, store: &mut Store<Host>) -> wasmtime::Result<Exports> {
        let Compiled { component, setup, filter, relabel, alert, derive } = &self.compiled;
        let instance = component.instantiate_async(&mut *store).await?;
        let exports = Exports {
            filter: filter.as_ref().map(|it| it.load(&mut *store, &instance)).transpose()?,
            relabel: relabel.as_ref().map(|it| it.load(&mut *store, &instance)).transpose()?,
            alert: alert.as_ref().map(|it| it.load(&mut *store, &instance)).transpose()?,
            derive: derive.as_ref().map(|it| it.load(&mut *store, &instance)).transpose()?,
        };
        let setup = setup.load(&mut *store, &instance)?;
        setup.call_configure(store, &self.settings_json).await?.map_err(guest_error)?;
        Ok(exports)
    }
}

/// The deadline ends a guest that computes, with a backtrace. The timeout ends one that sleeps in a host call.
async fn limited<T>(
    store: &mut Store<Host>,
    work: impl AsyncFnOnce(&mut Store<Host>) -> wasmtime::Result<T>,
) -> Result<T, Failure> {
    let limits = store.data().limits;
    let _ticker = Ticker::start(store.engine())
        .map_err(|error| FailureKind::Timeout.because(format!("cannot start the thread that times it: {error}")))?;
    store.data_mut().deadline = Instant::now() + limits.time;
    store.set_epoch_deadline(1);
    let outcome = tokio::time::timeout(limits.time, work(store)).await.map_err(|_| limits.out_of_time())?;
    outcome.map_err(|error| limits.explain(&error))
}

impl Exports {
    async fn decide_on_rows(
        &self,
        store: &mut Store<Host>,
        known: &mut KnownBeforeFailure,
    ) -> wasmtime::Result<Decisions> {
        let snapshot = || Resource::new_borrow(0);
        let mut decided = Decisions::default();
        if let Some(filter) = &self.filter {
            decided.cuts = converted(filter.call_cuts(&mut *store, snapshot()).await?, decisions::cut)?;
        }
        known.has_no_cuts = decided.cuts.is_empty();
        if let Some(relabel) = &self.relabel {
            decided.edits = converted(relabel.call_edits(&mut *store, snapshot()).await?, decisions::edit)?;
        }
        known.has_no_edits = decided.edits.is_empty();
        Ok(decided)
    }

    async fn decide(&self, store: &mut Store<Host>, known: &mut KnownBeforeFailure) -> wasmtime::Result<Decisions> {
        let snapshot = || Resource::new_borrow(0);
        let mut decided = self.decide_on_rows(store, known).await?;
        if let Some(alert) = &self.alert {
            decided.conditions =
                converted(alert.call_conditions(&mut *store, snapshot()).await?, decisions::condition)?;
        }
        if let Some(derive) = &self.derive {
            decided.gauges = converted(derive.call_gauges(&mut *store, snapshot()).await?, decisions::gauge)?;
        }
        Ok(decided)
    }
}

fn converted<Given, Own>(answer: Result<Vec<Given>, String>, convert: fn(Given) -> Own) -> Result<Vec<Own>, Failure> {
    Ok(answer.map_err(guest_error)?.into_iter().map(convert).collect())
}

fn guest_error(message: String) -> Failure {
    FailureKind::Error.because(message)
}
