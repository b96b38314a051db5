//! Enforces a plugin's memory limit across all its memories and tables.
//!
//! wasmtime's own limiter applies to each memory separately, so a guest could evade it by having many.

use bytesize::ByteSize;
use wasmtime::ResourceLimiter;

use crate::failure::{ExceededLimit, Failure};

const TABLE_ELEMENT_BYTES: usize = size_of::<usize>();
/// Each memory reserves address space, however small it is.
const MAX_MEMORIES: usize = 16;
const MAX_TABLES_OR_INSTANCES: usize = 1_000;

pub(crate) struct MemoryBudget {
    limit: ByteSize,
    used: ByteSize,
}

impl MemoryBudget {
    pub fn new(limit: ByteSize) -> Self {
        Self { limit, used: ByteSize(0) }
    }

    pub fn used(&self) -> ByteSize {
        self.used
    }

    fn reserve(&mut self, bytes: usize, resource: &'static str) -> wasmtime::Result<bool> {
        let requested = ByteSize(self.used.0.saturating_add(bytes as u64));
        if requested > self.limit {
            return Err(Failure::from(ExceededLimit::Memory { resource, requested, limit: self.limit }).into());
        }
        self.used = requested;
        Ok(true)
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.reserve(desired.saturating_sub(current), "memory")
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.reserve(desired.saturating_sub(current).saturating_mul(TABLE_ELEMENT_BYTES), "a table")
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }

    fn tables(&self) -> usize {
        MAX_TABLES_OR_INSTANCES
    }

    fn instances(&self) -> usize {
        MAX_TABLES_OR_INSTANCES
    }
}
