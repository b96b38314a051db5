//! Keeps a guard, such as a memory reservation, alive until a response's bytes have been written.

use axum::body::Bytes;

/// The guard is attached to the bytes and not to the body, because hyper drops a body before it has written the bytes.
pub fn guarded_bytes(bytes: impl AsRef<[u8]> + Send + 'static, guard: impl Send + 'static) -> Bytes {
    Bytes::from_owner(Guarded { bytes, _guard: guard })
}

struct Guarded<Buffer, Guard> {
    bytes: Buffer,
    _guard: Guard,
}

impl<Buffer: AsRef<[u8]>, Guard> AsRef<[u8]> for Guarded<Buffer, Guard> {
    fn as_ref(&self) -> &[u8] {
        self.bytes.as_ref()
    }
}
