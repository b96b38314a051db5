//! Loads Cyrus SASL when Kerberos is first used, so that lagline runs on a machine that does not have it.
//!
//! librdkafka calls the library too. The linker takes the functions here in its place, and they pass each call on.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::{LazyLock, Mutex, Once, PoisonError};

use libloading::Library;

pub const OK: c_int = 0;
pub const CONTINUE: c_int = 1;
pub const NO_MECHANISM: c_int = -4;
/// Debian's name for the library, and Red Hat's. Both have the same interface.
const FILE_NAMES: [&str; 2] = ["libsasl2.so.2", "libsasl2.so.3"];
pub const MISSING: &std::ffi::CStr =
    c"Cyrus SASL is missing: install its GSSAPI module (Debian calls it libsasl2-modules-gssapi-mit)";

/// A `sasl_conn_t`.
pub type Connection = *mut c_void;
type Text = *const c_char;

static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| {
    // SAFETY: the library has no initialisers with preconditions, and is never unloaded.
    FILE_NAMES.into_iter().find_map(|name| unsafe { Library::new(name) }.ok())
});

pub fn is_installed() -> bool {
    LIBRARY.is_some()
}

/// Calls a function of the library, or evaluates to `$otherwise` if the library is missing.
macro_rules! call {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty, $otherwise:expr) => {{
        type Function = unsafe extern "C" fn($($type),*) -> $result;
        // SAFETY: the type is the function's signature in sasl.h.
        match LIBRARY.as_ref().and_then(|library| unsafe { library.get::<Function>(stringify!($name)) }.ok()) {
            // SAFETY: the caller keeps the function's contract.
            Some(function) => unsafe { function($($argument),*) },
            None => $otherwise,
        }
    }};
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty, $otherwise:expr;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            call!($name($($argument: $type),*) -> $result, $otherwise)
        }
    )*};
}

forward! {
    sasl_client_start(
        connection: Connection, mechanisms: Text, prompts: *mut c_void, output: *mut Text, length: *mut c_uint,
        chosen: *mut Text
    ) -> c_int, NO_MECHANISM;
    sasl_client_step(
        connection: Connection, input: Text, input_length: c_uint, prompts: *mut c_void, output: *mut Text,
        length: *mut c_uint
    ) -> c_int, NO_MECHANISM;
    sasl_listmech(
        connection: Connection, user: Text, prefix: Text, separator: Text, suffix: Text, list: *mut Text,
        length: *mut c_uint, count: *mut c_int
    ) -> c_int, NO_MECHANISM;
    sasl_getprop(connection: Connection, property: c_int, value: *mut *const c_void) -> c_int, NO_MECHANISM;
    sasl_errdetail(connection: Connection) -> Text, MISSING.as_ptr();
    sasl_errstring(code: c_int, languages: Text, language: *mut Text) -> Text, MISSING.as_ptr();
    sasl_dispose(connection: *mut Connection) -> (), ();
}

/// librdkafka calls this whether or not it uses Kerberos, so the library is initialised for the first connection instead.
#[unsafe(no_mangle)]
extern "C" fn sasl_client_init(_callbacks: *const c_void) -> c_int {
    OK
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sasl_client_new(
    service: Text,
    host: Text,
    local_address: Text,
    remote_address: Text,
    callbacks: *const c_void,
    flags: c_uint,
    connection: *mut Connection,
) -> c_int {
    static INITIALISE: Once = Once::new();
    /// The library does not guard its list of mechanisms.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

    let none = std::ptr::null();
    INITIALISE.call_once(|| _ = call!(sasl_client_init(none: *const c_void) -> c_int, NO_MECHANISM));
    let _guard = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    call!(
        sasl_client_new(
            service: Text, host: Text, local_address: Text, remote_address: Text, callbacks: *const c_void,
            flags: c_uint, connection: *mut Connection
        ) -> c_int,
        NO_MECHANISM
    )
}
