//! A loaded plugin, and its turn on each snapshot.

use std::sync::Arc;

use lagline_engine::decisions::Decisions;
use lagline_engine::snapshot::Snapshot;
use wasmtime::Store;
use wasmtime::component::Resource;

use crate::bindings::{filter, relabel};
use crate::host::Host;
use crate::limits::Ticker;
use crate::load::Linked;
use crate::{Failure, FailureKind, Limits, decisions};

pub struct Plugin {
    recipe: Recipe,
    /// `None` after a failure: a trapped instance refuses calls, and an interrupted one is in no known state.
    instance: Option<Instance>,
}

/// All that is needed to make an instance.
struct Recipe {
    name: String,
    linked: Linked,
    settings_json: String,
    limits: Limits,
}

struct Instance {
    store: Store<Host>,
    filter: Option<filter::Guest>,
    relabel: Option<relabel::Guest>,
}

impl Plugin {
    pub(crate) async fn start(
        name: &str,
        linked: Linked,
        settings_json: String,
        limits: Limits,
    ) -> Result<Self, Failure> {
        let recipe = Recipe { name: name.to_owned(), linked, settings_json, limits };
        let instance = recipe.limited(recipe.instantiate()).await?;
        Ok(Self { recipe, instance: Some(instance) })
    }

    pub fn name(&self) -> &str {
        &self.recipe.name
    }

    /// Shows the plugin `snapshot` and applies its decisions. After a failure the snapshot is as it was.
    pub async fn run(&mut self, snapshot: &mut Arc<Snapshot>) -> Result<(), Failure> {
        let (recipe, kept) = (&self.recipe, self.instance.take());
        let turn = async {
            let mut instance = match kept {
                Some(instance) => instance,
                None => recipe.instantiate().await?,
            };
            let decisions = instance.decide(snapshot.clone()).await?;
            Ok((instance, decisions))
        };
        let (instance, decisions) = recipe.limited(turn).await?;
        Arc::make_mut(snapshot)
            .apply(decisions)
            .map_err(|refusal| FailureKind::Refused.because(refusal.to_string()))?;
        self.instance = Some(instance);
        Ok(())
    }
}

impl Recipe {
    /// A timeout ends a guest that sleeps in a host call as well as one that loops.
    async fn limited<T>(&self, work: impl Future<Output = wasmtime::Result<T>>) -> Result<T, Failure> {
        let _ticker = Ticker::start(self.linked.component.engine())
            .map_err(|error| FailureKind::Timeout.because(format!("cannot start the thread that times it: {error}")))?;
        let outcome = tokio::time::timeout(self.limits.time, work).await.map_err(|_| self.limits.out_of_time())?;
        outcome.map_err(|error| self.limits.explain(&error))
    }

    async fn instantiate(&self) -> wasmtime::Result<Instance> {
        let Linked { component, setup, filter, relabel } = &self.linked;
        let mut store = Store::new(component.engine(), Host::new(&self.name, &self.limits));
        store.limiter(|host| &mut host.memory);
        store.set_hostcall_fuel(self.limits.answer.0.try_into().unwrap_or(usize::MAX));
        store.set_epoch_deadline(1);
        store.epoch_deadline_async_yield_and_update(1);

        let instance = component.instantiate_async(&mut store).await?;
        let setup = setup.load(&mut store, &instance)?;
        let filter = filter.as_ref().map(|it| it.load(&mut store, &instance)).transpose()?;
        let relabel = relabel.as_ref().map(|it| it.load(&mut store, &instance)).transpose()?;
        setup.call_configure(&mut store, &self.settings_json).await?.map_err(guest_error)?;
        Ok(Instance { store, filter, relabel })
    }
}

impl Instance {
    async fn decide(&mut self, snapshot: Arc<Snapshot>) -> wasmtime::Result<Decisions> {
        let store = &mut self.store;
        store.data_mut().snapshot = snapshot;
        store.data_mut().lines_logged = 0;
        let mut decided = Decisions::default();
        if let Some(filter) = &self.filter {
            let cuts = filter.call_cuts(&mut *store, Resource::new_borrow(0)).await?.map_err(guest_error)?;
            decided.cuts = cuts.into_iter().map(decisions::cut).collect();
        }
        if let Some(relabel) = &self.relabel {
            let edits = relabel.call_edits(&mut *store, Resource::new_borrow(0)).await?.map_err(guest_error)?;
            decided.edits = edits.into_iter().map(decisions::edit).collect();
        }
        store.data_mut().snapshot = Arc::default();
        Ok(decided)
    }
}

fn guest_error(message: String) -> Failure {
    FailureKind::Error.because(message)
}
