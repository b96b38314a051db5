//! A compiled plugin as bytes, on its way from the compiler or the compile cache into this process.
#![allow(unsafe_code)]

use bytesize::ByteSize;
use wasmtime::Engine;
use wasmtime::component::Component;

/// A Python plugin of 19 MB compiles to about 35 MB.
pub(crate) const MAX_MACHINE_CODE: ByteSize = ByteSize::mib(256);

/// The output of `Engine::precompile_component`. Only this crate can create one, so it never holds other bytes.
pub struct MachineCode(pub(crate) Vec<u8>);

impl MachineCode {
    pub(crate) fn to_component(&self, engine: &Engine) -> wasmtime::Result<Component> {
        // SAFETY: wasmtime requires bytes that wasmtime wrote, unchanged. These come from this process, through a pipe
        // from a child that runs this same program and exited with success, or from a cache entry that only this user
        // or root can write and whose checksum was verified. wasmtime itself rejects another version's bytes.
        unsafe { Component::deserialize(engine, &self.0) }
    }
}
