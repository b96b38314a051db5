//! Compiles a plugin's Wasm, checks its exports, and links it to the host.

use std::borrow::Cow;
use std::panic::catch_unwind;

use wasmtime::component::{Component, HasSelf, InstancePre, Linker};
use wasmtime::{Config, Engine, Module};

use crate::bindings::{INTERFACES, PACKAGE, SdkPlugin, VERSIONS, alert, count, derive, filter, relabel, setup, source};
use crate::guest_text::{error_chain, one_line};
use crate::host::Host;
use crate::load_error::{CompileError, LoadError};
use crate::machine_code::MachineCode;
use crate::wasi_imports;

const MAX_COMPILER_THREADS: usize = 4;
const WASM_MAGIC: &[u8] = b"\0asm";
const CORE_MODULE_HEADER: &[u8] = b"\0asm\x01\0\0\0";

pub struct Sandbox {
    linker: Linker<Host>,
}

/// A plugin that is compiled and linked. It is instantiated again after every failure.
#[derive(Clone)]
pub struct Compiled {
    pub(crate) component: InstancePre<Host>,
    pub(crate) setup: setup::GuestIndices,
    pub(crate) filter: Option<filter::GuestIndices>,
    pub(crate) relabel: Option<relabel::GuestIndices>,
    pub(crate) alert: Option<alert::GuestIndices>,
    pub(crate) derive: Option<derive::GuestIndices>,
    pub(crate) count: Option<count::GuestIndices>,
    pub(crate) source: Option<source::GuestIndices>,
}

impl Sandbox {
    pub fn new() -> Result<Self, LoadError> {
        let linker = new_linker().map_err(|error| LoadError::Sandbox(error_chain(error)))?;
        Ok(Self { linker })
    }

    pub(crate) fn engine(&self) -> &Engine {
        self.linker.engine()
    }

    /// Compiles in this process, with no limit on memory or time. [`compile_in_child`](crate::compile_in_child) has both.
    pub fn compile(&self, wasm: &[u8]) -> Result<MachineCode, LoadError> {
        let engine = self.engine();
        let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_COMPILER_THREADS));
        // The global pool's threads would stay alive after the compilation.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|error| CompileError::Threads(error.to_string()))?;
        let bytes = pool.install(|| {
            let component = as_component(engine, wasm)?;
            engine.precompile_component(&component).map_err(|error| LoadError::Invalid(error_chain(error)))
        })?;
        Ok(MachineCode(bytes))
    }

    pub fn load(&self, code: &MachineCode) -> Result<Compiled, LoadError> {
        let component = code.to_component(self.engine()).map_err(|error| LoadError::Sandbox(error_chain(error)))?;
        let component_type = component.component_type();
        let exports = component_type.exports(self.engine()).map(|(name, _)| name);
        let interfaces: Vec<&str> = exports.filter(|name| name.starts_with(PACKAGE)).collect();
        let interfaces = check_interfaces(&interfaces)?;
        self.link(&component, &interfaces).map_err(|error| LoadError::Mismatch(error_chain(error)))
    }

    fn link(&self, component: &Component, interfaces: &[&str]) -> wasmtime::Result<Compiled> {
        let component = self.linker.instantiate_pre(component)?;
        let exports = |interface| interfaces.contains(&interface);
        Ok(Compiled {
            setup: setup::GuestIndices::new(&component)?,
            filter: if exports("filter") { Some(filter::GuestIndices::new(&component)?) } else { None },
            relabel: if exports("relabel") { Some(relabel::GuestIndices::new(&component)?) } else { None },
            alert: if exports("alert") { Some(alert::GuestIndices::new(&component)?) } else { None },
            derive: if exports("derive") { Some(derive::GuestIndices::new(&component)?) } else { None },
            count: if exports("count") { Some(count::GuestIndices::new(&component)?) } else { None },
            source: if exports("source") { Some(source::GuestIndices::new(&component)?) } else { None },
            component,
        })
    }
}

fn new_linker() -> wasmtime::Result<Linker<Host>> {
    let mut linker = Linker::new(&Engine::new(Config::new().epoch_interruption(true))?);
    wasi_imports::link(&mut linker)?;
    SdkPlugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;
    Ok(linker)
}

/// A plugin must export `setup` and at least one other interface, all of known versions. Returns their short names.
fn check_interfaces<'a>(interfaces: &[&'a str]) -> Result<Vec<&'a str>, LoadError> {
    if interfaces.is_empty() {
        return Err(LoadError::WrongExports("none of lagline's interfaces".to_owned()));
    }
    let short_name = |interface: &&'a str| {
        let (name, version) = interface.strip_prefix(PACKAGE)?.split_once('@')?;
        (INTERFACES.contains(&name) && VERSIONS.contains(&version)).then_some(name)
    };
    if let Some(names) = interfaces.iter().map(short_name).collect::<Option<Vec<_>>>()
        && names.contains(&"setup")
        && names.len() > 1
    {
        return Ok(names);
    }
    Err(LoadError::WrongExports(one_line(&interfaces.join(", "))))
}

/// Wraps a core module in a component. A component is returned unchanged.
fn as_component<'a>(engine: &Engine, wasm: &'a [u8]) -> Result<Cow<'a, [u8]>, LoadError> {
    if !wasm.starts_with(WASM_MAGIC) {
        return Err(LoadError::NotWasm);
    }
    if !wasm.starts_with(CORE_MODULE_HEADER) {
        return Ok(wasm.into());
    }
    // The encoder assumes a valid module, and panics on a truncated one.
    Module::validate(engine, wasm).map_err(|error| LoadError::Invalid(error_chain(error)))?;
    let wrapped = catch_unwind(|| wit_component::ComponentEncoder::default().module(wasm)?.encode())
        .map_err(|_| LoadError::Invalid("the module's type information is corrupt".to_owned()))?;
    wrapped.map(Cow::Owned).map_err(|error| LoadError::Invalid(error_chain(error)))
}
