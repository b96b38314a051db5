//! From a file's bytes to a linked component whose exports are known.

use std::borrow::Cow;
use std::panic::catch_unwind;

use wasmtime::component::{Component, HasSelf, InstancePre, Linker};
use wasmtime::{Config, Engine, Module};

use crate::bindings::{FILTER, FullPlugin, PACKAGE, RELABEL, SETUP, filter, relabel, setup};
use crate::failure::one_line;
use crate::host::Host;
use crate::{Failure, FailureKind, Limits, Plugin};

const WASM_MAGIC: &[u8] = b"\0asm";
const CORE_MODULE_HEADER: &[u8] = b"\0asm\x01\0\0\0";

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("cannot set up the sandbox: {0}")]
    Sandbox(String),
    #[error("it is not WebAssembly: expected a component, or a core module built with wit-bindgen")]
    NotWasm,
    #[error("it is not a valid component, nor a core module built with wit-bindgen: {0}")]
    Invalid(String),
    #[error("it exports {0}: expected {SETUP}, and one or both of {FILTER} and {RELABEL}")]
    WrongExports(String),
    #[error("it was built for another interface than this lagline's wit/plugin.wit: {0}")]
    Mismatch(String),
    #[error("it refuses its settings: {0}")]
    Settings(String),
    #[error("it failed to start: {0}")]
    Start(Failure),
}

pub struct Sandbox {
    linker: Linker<Host>,
}

/// Compiled and linked once; instantiated again after every failure.
pub(crate) struct Linked {
    pub component: InstancePre<Host>,
    pub setup: setup::GuestIndices,
    pub filter: Option<filter::GuestIndices>,
    pub relabel: Option<relabel::GuestIndices>,
}

impl Sandbox {
    pub fn new() -> Result<Self, LoadError> {
        let link = || {
            let mut linker = Linker::new(&Engine::new(Config::new().epoch_interruption(true))?);
            wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
            FullPlugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;
            wasmtime::Result::<_>::Ok(Self { linker })
        };
        link().map_err(|error| LoadError::Sandbox(chain(error)))
    }

    /// Compiles, starts and configures a plugin. Compiling blocks the calling thread.
    pub async fn load(
        &self,
        name: &str,
        wasm: &[u8],
        settings_json: String,
        limits: Limits,
    ) -> Result<Plugin, LoadError> {
        let component = Component::new(self.linker.engine(), as_component(self.linker.engine(), wasm)?);
        let linked = self.link(&component.map_err(|error| LoadError::Invalid(chain(error)))?)?;
        Plugin::start(name, linked, settings_json, limits).await.map_err(|failure| match failure.kind {
            FailureKind::Error => LoadError::Settings(failure.message),
            _ => LoadError::Start(failure),
        })
    }

    fn link(&self, component: &Component) -> Result<Linked, LoadError> {
        let component_type = component.component_type();
        let exports = component_type.exports(self.linker.engine()).map(|(name, _)| name);
        let ours: Vec<_> = exports.filter(|name| name.starts_with(PACKAGE)).collect();
        let all_known = ours.iter().all(|name| [SETUP, FILTER, RELABEL].contains(name));
        if !(all_known && ours.contains(&SETUP) && ours.len() > 1) {
            let found = if ours.is_empty() { "none of lagline's interfaces".to_owned() } else { ours.join(", ") };
            return Err(LoadError::WrongExports(one_line(&found)));
        }
        let link = || {
            let component = self.linker.instantiate_pre(component)?;
            wasmtime::Result::<_>::Ok(Linked {
                setup: setup::GuestIndices::new(&component)?,
                filter: ours.contains(&FILTER).then(|| filter::GuestIndices::new(&component)).transpose()?,
                relabel: ours.contains(&RELABEL).then(|| relabel::GuestIndices::new(&component)).transpose()?,
                component,
            })
        };
        link().map_err(|error| LoadError::Mismatch(chain(error)))
    }
}

fn as_component<'a>(engine: &Engine, wasm: &'a [u8]) -> Result<Cow<'a, [u8]>, LoadError> {
    if !wasm.starts_with(WASM_MAGIC) {
        return Err(LoadError::NotWasm);
    }
    if !wasm.starts_with(CORE_MODULE_HEADER) {
        return Ok(wasm.into());
    }
    // The encoder takes a sound module for granted, and panics on one that is cut off.
    Module::validate(engine, wasm).map_err(|error| LoadError::Invalid(chain(error)))?;
    let wrapped = catch_unwind(|| wit_component::ComponentEncoder::default().module(wasm)?.encode())
        .map_err(|_| LoadError::Invalid("its type information is damaged".to_owned()))?;
    wrapped.map(Cow::Owned).map_err(|error| LoadError::Invalid(chain(error)))
}

fn chain(error: impl std::fmt::Display) -> String {
    one_line(&format!("{error:#}"))
}
