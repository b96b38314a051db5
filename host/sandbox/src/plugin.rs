//! Instantiates a plugin with its settings, and invokes it on each snapshot.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use lagline_engine::collect::ExternalGroup;
use lagline_engine::decisions::{Accepted, DecisionError, Decisions, check_external_groups};
use lagline_engine::model::Snapshot;
use wasmtime::component::Resource;
use wasmtime::{Store, UpdateDeadline};

use crate::bindings::{alert, count, data, derive, filter, relabel, source};
use crate::decisions;
use crate::failure::{Failure, FailureKind, KnownBeforeFailure};
use crate::host::Host;
use crate::invocation_context::{Context, State};
use crate::limits::Limits;
use crate::load::Compiled;
use crate::load_error::LoadError;
use crate::log::LogLine;
use crate::ticker::Ticker;

/// How a plugin can change a snapshot's rows.
#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    pub can_cut: bool,
    pub can_edit: bool,
}

/// The outcome and the cost of starting a plugin, or of running it on one snapshot.
pub struct Invocation<Outcome> {
    pub outcome: Outcome,
    pub log: Vec<LogLine>,
    pub time: Duration,
    pub memory: ByteSize,
}

pub struct Plugin {
    compiled: Compiled,
    settings_json: String,
    limits: Limits,
    /// `None` after a failure: a trapped instance rejects calls, and an interrupted one is in an unknown state.
    instance: Option<(Store<Host>, Exports)>,
}

struct Exports {
    filter: Option<filter::Guest>,
    relabel: Option<relabel::Guest>,
    alert: Option<alert::Guest>,
    derive: Option<derive::Guest>,
    count: Option<count::Guest>,
    source: Option<source::Guest>,
}

impl Plugin {
    pub fn new(compiled: Compiled, settings_json: String, limits: Limits) -> Self {
        Self { compiled, settings_json, limits, instance: None }
    }

    /// Creates and configures an instance, so that invalid settings show before the first snapshot.
    pub async fn start(&mut self, state: &State) -> Invocation<Result<(), LoadError>> {
        let started_at = Instant::now();
        let mut store = self.new_store(state);
        let result = with_time_limit(&mut store, async |store| self.instantiate(store).await).await;
        let log = store.data().log.take();
        let memory = store.data().memory.used();
        let outcome = match result {
            Ok(exports) => {
                self.instance = Some((store, exports));
                Ok(())
            }
            Err(failure) if failure.kind == FailureKind::Error => Err(LoadError::Settings(failure.message)),
            Err(failure) => Err(LoadError::Start(failure)),
        };
        Invocation { outcome, log, time: started_at.elapsed(), memory }
    }

    /// What the plugin can do, judging by the interfaces that it exports.
    pub fn abilities(&self) -> Abilities {
        Abilities { can_cut: self.compiled.filter.is_some(), can_edit: self.compiled.relabel.is_some() }
    }

    /// Frees the instance. The next invocation creates a new one, with the state that it is given.
    pub fn stop(&mut self) {
        self.instance = None;
    }

    /// Invokes the plugin on `snapshot`, and applies and returns its decisions.
    /// After a failure, `snapshot` and `state` are unchanged.
    pub async fn run(
        &mut self,
        snapshot: &mut Arc<Snapshot>,
        state: &mut State,
        context: Context,
    ) -> Invocation<Result<Accepted, Failure>> {
        let constant_labels = context.constant_labels.clone();
        let mut known = KnownBeforeFailure::default();
        let call = async |exports: &Exports, store: &mut Store<Host>| exports.all_decisions(store, &mut known).await;
        let lent = snapshot.clone();
        let apply = |decisions: Decisions| decisions.apply_with(snapshot, &constant_labels);
        let invocation = self.invoke(lent, state, context, call, apply).await;
        Invocation { outcome: invocation.outcome.map_err(|failure| Failure { known, ..failure }), ..invocation }
    }

    pub fn exports_source(&self) -> bool {
        self.compiled.source.is_some()
    }

    /// Asks the plugin for the offsets of its own groups. After a failure, `state` is unchanged.
    pub async fn external_groups(
        &mut self,
        state: &mut State,
        context: Context,
    ) -> Invocation<Result<Vec<ExternalGroup>, Failure>> {
        let call = async |exports: &Exports, store: &mut Store<Host>| match &exports.source {
            Some(source) => Ok(convert_response(source.call_groups(store).await?, decisions::external_group)?),
            None => Ok(Vec::new()),
        };
        let check = |groups: Vec<ExternalGroup>| check_external_groups(&groups).map(|()| groups);
        self.invoke(Arc::default(), state, context, call, check).await
    }

    /// Keeps the instance and its state only if `accept` takes the response of `call`.
    async fn invoke<Response, Outcome>(
        &mut self,
        snapshot: Arc<Snapshot>,
        state: &mut State,
        context: Context,
        call: impl AsyncFnOnce(&Exports, &mut Store<Host>) -> wasmtime::Result<Response>,
        accept: impl FnOnce(Response) -> Result<Outcome, DecisionError>,
    ) -> Invocation<Result<Outcome, Failure>> {
        let started_at = Instant::now();
        let (mut store, exports) = match self.instance.take() {
            Some((store, exports)) => (store, Some(exports)),
            None => (self.new_store(state), None),
        };
        store.data_mut().lend(snapshot, context);
        let response = with_time_limit(&mut store, async |store| {
            let exports = match exports {
                Some(exports) => exports,
                None => self.instantiate(store).await?,
            };
            Ok((call(&exports, store).await?, exports))
        })
        .await;
        store.data_mut().take_back();

        let log = store.data().log.take();
        let memory = store.data().memory.used();
        let outcome = response.and_then(|(response, exports)| {
            let outcome = accept(response).map_err(|error| Failure::new(FailureKind::Refused, error.to_string()))?;
            *state = store.data().state.clone();
            self.instance = Some((store, exports));
            Ok(outcome)
        });
        Invocation { outcome, log, time: started_at.elapsed(), memory }
    }

    /// Calls a new instance only for its cuts, and for its edits if `with_edits`. Applies and saves nothing.
    ///
    /// This tells whether a plugin that is backing off after a failure in a later call would change any row.
    pub async fn dry_run_row_decisions(
        &self,
        snapshot: &Arc<Snapshot>,
        state: &State,
        context: Context,
        with_edits: bool,
    ) -> KnownBeforeFailure {
        let mut store = self.new_store(state);
        store.data_mut().lend(snapshot.clone(), context);
        let mut known = KnownBeforeFailure::default();
        // A failure needs no handling, because `known` holds only what the successful calls showed.
        _ = with_time_limit(&mut store, async |store| {
            let mut exports = self.instantiate(store).await?;
            if !with_edits {
                exports.relabel = None;
            }
            exports.row_decisions(store, &mut known).await
        })
        .await;
        KnownBeforeFailure { has_no_edits: known.has_no_edits && with_edits, ..known }
    }

    fn new_store(&self, state: &State) -> Store<Host> {
        let mut store = Store::new(self.compiled.component.engine(), Host::new(self.limits, state.clone()));
        store.limiter(|host| &mut host.memory);
        store.set_hostcall_fuel(self.limits.response.0.try_into().unwrap_or(usize::MAX));
        store.epoch_deadline_callback(|store| {
            let host = store.data();
            if Instant::now() >= host.deadline {
                return Err(host.limits.timeout_failure().into());
            }
            Ok(UpdateDeadline::Continue(1))
        });
        store
    }

    async fn instantiate(&self, store: &mut Store<Host>) -> wasmtime::Result<Exports> {
        let Compiled { component, setup, filter, relabel, alert, derive, count, source } = &self.compiled;
        let instance = component.instantiate_async(&mut *store).await?;
        let exports = Exports {
            filter: filter.as_ref().map(|indices| indices.load(&mut *store, &instance)).transpose()?,
            relabel: relabel.as_ref().map(|indices| indices.load(&mut *store, &instance)).transpose()?,
            alert: alert.as_ref().map(|indices| indices.load(&mut *store, &instance)).transpose()?,
            derive: derive.as_ref().map(|indices| indices.load(&mut *store, &instance)).transpose()?,
            count: count.as_ref().map(|indices| indices.load(&mut *store, &instance)).transpose()?,
            source: source.as_ref().map(|indices| indices.load(&mut *store, &instance)).transpose()?,
        };
        let setup = setup.load(&mut *store, &instance)?;
        setup.call_configure(&mut *store, &self.settings_json).await?.map_err(guest_error)?;
        store.data_mut().is_starting = false;
        Ok(exports)
    }
}

/// The epoch deadline stops a guest that computes, and gives a backtrace. tokio's timeout stops a guest that sleeps in
/// a host call.
async fn with_time_limit<T>(
    store: &mut Store<Host>,
    work: impl AsyncFnOnce(&mut Store<Host>) -> wasmtime::Result<T>,
) -> Result<T, Failure> {
    let limits = store.data().limits;
    let _ticker = Ticker::start(store.engine()).map_err(|error| {
        Failure::new(FailureKind::Timeout, format!("cannot start the thread that times the plugin: {error}"))
    })?;
    store.data_mut().deadline = Instant::now() + limits.time;
    store.set_epoch_deadline(1);
    match tokio::time::timeout(limits.time, work(store)).await {
        Ok(result) => result.map_err(|error| limits.failure_from(&error)),
        Err(_elapsed) => Err(limits.timeout_failure()),
    }
}

impl Exports {
    /// Calls the interfaces that can change rows, and updates `known` after each call.
    async fn row_decisions(
        &self,
        store: &mut Store<Host>,
        known: &mut KnownBeforeFailure,
    ) -> wasmtime::Result<Decisions> {
        let mut decided = Decisions::default();
        if let Some(filter) = &self.filter {
            let response = filter.call_cuts(&mut *store, snapshot_handle()).await?;
            decided.cuts = convert_response(response, decisions::cut)?;
        }
        known.has_no_cuts = decided.cuts.is_empty();
        if let Some(relabel) = &self.relabel {
            let response = relabel.call_edits(&mut *store, snapshot_handle()).await?;
            decided.edits = convert_response(response, decisions::edit)?;
        }
        known.has_no_edits = decided.edits.is_empty();
        Ok(decided)
    }

    async fn all_decisions(
        &self,
        store: &mut Store<Host>,
        known: &mut KnownBeforeFailure,
    ) -> wasmtime::Result<Decisions> {
        let mut decided = self.row_decisions(store, known).await?;
        // Counting comes first, so that a plugin can alert on what it has just counted.
        if let Some(count) = &self.count {
            let response = count.call_counters(&mut *store, snapshot_handle()).await?;
            decided.counters = convert_response(response, decisions::counter)?;
        }
        if let Some(alert) = &self.alert {
            let response = alert.call_conditions(&mut *store, snapshot_handle()).await?;
            decided.conditions = convert_response(response, decisions::condition)?;
        }
        if let Some(derive) = &self.derive {
            let response = derive.call_gauges(&mut *store, snapshot_handle()).await?;
            decided.gauges = convert_response(response, decisions::gauge)?;
        }
        Ok(decided)
    }
}

/// A store holds one snapshot at a time, so the handle's number is arbitrary.
fn snapshot_handle() -> Resource<data::Snapshot> {
    Resource::new_borrow(0)
}

fn convert_response<Wit, Converted>(
    response: Result<Vec<Wit>, String>,
    convert: fn(Wit) -> Converted,
) -> Result<Vec<Converted>, Failure> {
    Ok(response.map_err(guest_error)?.into_iter().map(convert).collect())
}

fn guest_error(message: String) -> Failure {
    Failure::new(FailureKind::Error, message)
}
