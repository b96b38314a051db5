//! A compiled plugin as bytes, on its way from the compiler or the compile cache into this process.
#![allow(unsafe_code)]

use wasmtime::Engine;
use wasmtime::component::Component;

/// What `Engine::precompile_component` returned. Only this crate can make one, so that it never holds other bytes.
pub struct MachineCode(pub(crate) Vec<u8>);

impl MachineCode {
    pub(crate) fn to_component(&self, engine: &Engine) -> wasmtime::Result<Component> {
        // SAFETY: wasmtime requires bytes that wasmtime wrote, unchanged. These come from this process, through a pipe
        // from a child that runs this same program and exited with success, or from a cache entry that only this user
        // or root can write and whose checksum was verified. wasmtime itself refuses another version's bytes.
        unsafe { Component::deserialize(engine, &self.0) }
    }
}
