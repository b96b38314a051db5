//! Connects a [`Plugin`] to the WIT exports.

use std::any::Any;
use std::cell::RefCell;
use std::marker::PhantomData;

use crate::bindings::exports::lagline::plugin::alert::Condition;
use crate::bindings::exports::lagline::plugin::count::Counter;
use crate::bindings::exports::lagline::plugin::derive::Gauge;
use crate::bindings::exports::lagline::plugin::filter::Cut;
use crate::bindings::exports::lagline::plugin::relabel::Edit;
use crate::bindings::exports::lagline::plugin::source::ExternalGroup;
use crate::bindings::exports::lagline::plugin::{alert, count, derive, filter, relabel, setup, source};
use crate::bindings::lagline::plugin::data;
use crate::host;
use crate::plugin::{self, Plugin};
use crate::snapshot::Snapshot;

thread_local! {
    static PLUGIN: RefCell<Option<Box<dyn Any>>> = const { RefCell::new(None) };
}

pub struct Exports<P>(PhantomData<P>);

fn with_plugin<P: Plugin, T>(method: impl FnOnce(&mut P) -> plugin::Result<T>) -> Result<T, String> {
    PLUGIN.with_borrow_mut(|plugin| {
        let plugin = plugin.as_mut().and_then(|plugin| plugin.downcast_mut());
        method(plugin.ok_or("the plugin was never configured")?).map_err(|error| error.to_string())
    })
}

fn call<P: Plugin, T>(
    snapshot: &data::Snapshot,
    method: fn(&mut P, &Snapshot) -> plugin::Result<T>,
) -> Result<T, String> {
    with_plugin(|plugin| method(plugin, &Snapshot::new(snapshot)))
}

impl<P: Plugin> setup::Guest for Exports<P> {
    fn configure(settings_json: String) -> Result<(), String> {
        // The Wasm target has no standard error, so a panic's message would be lost without this hook.
        std::panic::set_hook(Box::new(|panic| host::error(panic.to_string().replacen(":\n", ": ", 1))));
        let plugin: P = plugin::configure(&settings_json).map_err(|error| error.to_string())?;
        PLUGIN.set(Some(Box::new(plugin)));
        Ok(())
    }
}

impl<P: Plugin> filter::Guest for Exports<P> {
    fn cuts(snapshot: &data::Snapshot) -> Result<Vec<Cut>, String> {
        call(snapshot, P::filter)
    }
}

impl<P: Plugin> relabel::Guest for Exports<P> {
    fn edits(snapshot: &data::Snapshot) -> Result<Vec<Edit>, String> {
        call(snapshot, P::relabel)
    }
}

impl<P: Plugin> alert::Guest for Exports<P> {
    fn conditions(snapshot: &data::Snapshot) -> Result<Vec<Condition>, String> {
        call(snapshot, P::alert)
    }
}

impl<P: Plugin> derive::Guest for Exports<P> {
    fn gauges(snapshot: &data::Snapshot) -> Result<Vec<Gauge>, String> {
        call(snapshot, P::derive)
    }
}

impl<P: Plugin> count::Guest for Exports<P> {
    fn counters(snapshot: &data::Snapshot) -> Result<Vec<Counter>, String> {
        call(snapshot, <P as Plugin>::count)
    }
}

impl<P: Plugin> source::Guest for Exports<P> {
    fn groups() -> Result<Vec<ExternalGroup>, String> {
        with_plugin(P::source)
    }
}
