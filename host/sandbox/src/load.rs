//! From a file's bytes to a linked component whose exports are known.

use std::borrow::Cow;
use std::panic::catch_unwind;

use wasmtime::component::{Component, HasSelf, InstancePre, Linker};
use wasmtime::{Config, Engine, Module};

use crate::bindings::{ALERT, DERIVE, FILTER, FullPlugin, PACKAGE, RELABEL, SETUP};
use crate::bindings::{alert, derive, filter, relabel, setup};
use crate::failure::one_line;
use crate::host::Host;
use crate::{Failure, MachineCode, wasi};

const MAX_COMPILER_THREADS: usize = 4;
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
    /// The whole message, from the process that compiled the plugin or about that process.
    #[error("{0}")]
    Compile(String),
    #[error("it exports {0}: expected {SETUP}, and any of filter, relabel, alert and derive of that version")]
    WrongExports(String),
    #[error("it needs more than this lagline's plugin.wit and WASI 0.2 without HTTP: {0}")]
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
#[derive(Clone)]
pub struct Compiled {
    pub(crate) component: InstancePre<Host>,
    pub(crate) setup: setup::GuestIndices,
    pub(crate) filter: Option<filter::GuestIndices>,
    pub(crate) relabel: Option<relabel::GuestIndices>,
    pub(crate) alert: Option<alert::GuestIndices>,
    pub(crate) derive: Option<derive::GuestIndices>,
}

impl Sandbox {
    pub fn new() -> Result<Self, LoadError> {
        let link = || {
            let mut linker = Linker::new(&Engine::new(Config::new().epoch_interruption(true))?);
            wasi::link(&mut linker)?;
            FullPlugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;
            wasmtime::Result::<_>::Ok(Self { linker })
        };
        link().map_err(|error| LoadError::Sandbox(chain(error)))
    }

    pub(crate) fn engine(&self) -> &Engine {
        self.linker.engine()
    }

    /// Compiles in this process, with no limit on memory or time. [`compile_in_child`](crate::compile_in_child) has both.
    pub fn compile(&self, wasm: &[u8]) -> Result<MachineCode, LoadError> {
        let engine = self.engine();
        let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_COMPILER_THREADS));
        // A pool of its own, so that the threads end with the work.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|error| {
            LoadError::Compile(format!(
                "the compiler cannot start its threads: {error}. Raise --plugin.compile-max-memory, \
                 or the system's limit on threads"
            ))
        })?;
        let bytes = pool.install(|| {
            engine.precompile_component(&as_component(engine, wasm)?).map_err(|error| LoadError::Invalid(chain(error)))
        });
        bytes.map(MachineCode)
    }

    pub fn load(&self, code: &MachineCode) -> Result<Compiled, LoadError> {
        let component = code.to_component(self.engine()).map_err(|error| LoadError::Sandbox(chain(error)))?;
        self.link(&component)
    }

    fn link(&self, component: &Component) -> Result<Compiled, LoadError> {
        let component_type = component.component_type();
        let exports = component_type.exports(self.linker.engine()).map(|(name, _)| name);
        let ours: Vec<_> = exports.filter(|name| name.starts_with(PACKAGE)).collect();
        let all_known = ours.iter().all(|name| [SETUP, FILTER, RELABEL, ALERT, DERIVE].contains(name));
        if !(all_known && ours.contains(&SETUP) && ours.len() > 1) {
            let found = if ours.is_empty() { "none of lagline's interfaces".to_owned() } else { ours.join(", ") };
            return Err(LoadError::WrongExports(one_line(&found)));
        }
        let link = || {
            let component = self.linker.instantiate_pre(component)?;
            wasmtime::Result::<_>::Ok(Compiled {
                setup: setup::GuestIndices::new(&component)?,
                filter: ours.contains(&FILTER).then(|| filter::GuestIndices::new(&component)).transpose()?,
                relabel: ours.contains(&RELABEL).then(|| relabel::GuestIndices::new(&component)).transpose()?,
                alert: ours.contains(&ALERT).then(|| alert::GuestIndices::new(&component)).transpose()?,
                derive: ours.contains(&DERIVE).then(|| derive::GuestIndices::new(&component)).transpose()?,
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

pub(crate) fn chain(error: impl std::fmt::Display) -> String {
    one_line(&format!("{error:#}"))
}
