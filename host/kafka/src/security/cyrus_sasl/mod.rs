//! The client's side of SASL/GSSAPI, through Cyrus SASL and the system's Kerberos library.
#![allow(unsafe_code)]

mod library;

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_ulong, c_void};
use std::ptr::{null, null_mut};

use lagline_engine::model::{ErrorCause, KafkaError};

use crate::errors::{authentication_failed, excerpt};

const END_OF_CALLBACKS: c_ulong = 0;
const LOG_CALLBACK: c_ulong = 2;
const AUTHORIZATION_ID_CALLBACK: c_ulong = 0x4001;

/// A `sasl_callback_t`.
#[repr(C)]
struct Callback {
    id: c_ulong,
    function: *const c_void,
    context: *const c_void,
}

/// Without this, the library writes to syslog. Its errors are read from the connection instead.
extern "C" fn discard_log(_context: *mut c_void, _level: c_int, _message: *const c_char) -> c_int {
    library::OK
}

/// An empty authorization id means the ticket's own principal.
unsafe extern "C" fn no_authorization_id(
    _: *mut c_void,
    _: c_int,
    id: *mut *const c_char,
    length: *mut c_uint,
) -> c_int {
    // SAFETY: the library passes a valid place for the id, and a valid place or null for its length.
    unsafe {
        *id = c"".as_ptr();
        if !length.is_null() {
            *length = 0;
        }
    }
    library::OK
}

/// The library keeps the pointer, so the list must last as long as the program.
const CALLBACKS: &[Callback] = &[
    Callback { id: LOG_CALLBACK, function: discard_log as *const c_void, context: null() },
    Callback { id: AUTHORIZATION_ID_CALLBACK, function: no_authorization_id as *const c_void, context: null() },
    Callback { id: END_OF_CALLBACKS, function: null(), context: null() },
];

pub fn check_installed() -> Result<(), String> {
    if library::is_installed() { Ok(()) } else { Err(library::MISSING.to_string_lossy().into_owned()) }
}

/// One authentication to one broker. Its calls can wait for the KDC, so they must not run on an I/O thread.
pub struct GssapiSession {
    connection: library::Connection,
    /// The next message for the broker.
    pub message: Vec<u8>,
    pub is_last_message: bool,
}

// SAFETY: a connection is not tied to a thread, and only its owner uses it.
unsafe impl Send for GssapiSession {}

impl GssapiSession {
    /// Gets a service ticket for `service/host`.
    pub fn start(service: &str, host: &str) -> Result<Self, KafkaError> {
        let service = CString::new(service).map_err(authentication_failed)?;
        let host = CString::new(host).map_err(authentication_failed)?;
        let mut connection = null_mut();
        let callbacks = CALLBACKS.as_ptr().cast();
        // SAFETY: the library copies both names, and the callbacks are static.
        let code = unsafe {
            library::sasl_client_new(service.as_ptr(), host.as_ptr(), null(), null(), callbacks, 0, &raw mut connection)
        };
        if code != library::OK {
            return Err(authentication_failed(format!("Cyrus SASL cannot start a session (code {code})")));
        }
        let session = Self { connection, message: Vec::new(), is_last_message: false };
        session.advance(|output, length| {
            // SAFETY: the connection is live, and the places for the output are valid.
            unsafe {
                library::sasl_client_start(connection, c"GSSAPI".as_ptr(), null_mut(), output, length, null_mut())
            }
        })
    }

    pub fn step(self, challenge: &[u8]) -> Result<Self, KafkaError> {
        let connection = self.connection;
        let (input, input_length) = (challenge.as_ptr().cast(), challenge.len() as c_uint);
        self.advance(|output, length| {
            // SAFETY: the connection is live, and the input has at least that many bytes.
            unsafe { library::sasl_client_step(connection, input, input_length, null_mut(), output, length) }
        })
    }

    fn advance(mut self, call: impl FnOnce(*mut *const c_char, *mut c_uint) -> c_int) -> Result<Self, KafkaError> {
        let (mut output, mut length) = (null(), 0);
        match call(&raw mut output, &raw mut length) {
            code @ (library::OK | library::CONTINUE) => self.is_last_message = code == library::OK,
            library::NO_MECHANISM => return Err(authentication_failed(library::MISSING.to_string_lossy())),
            _ => return Err(self.last_error()),
        }
        self.message.clear();
        if !output.is_null() {
            // SAFETY: the library's output has this length, and lasts until the next call on the connection.
            self.message.extend(unsafe { std::slice::from_raw_parts(output.cast::<u8>(), length as usize) });
        }
        Ok(self)
    }

    fn last_error(&self) -> KafkaError {
        // SAFETY: the connection is live.
        let detail = unsafe { library::sasl_errdetail(self.connection) };
        // SAFETY: the text is terminated, and lasts until the next call on the connection.
        let detail = if detail.is_null() { c"Kerberos failed" } else { unsafe { CStr::from_ptr(detail) } };
        authentication_failed(excerpt(&detail.to_string_lossy())).with_cause(ErrorCause::TicketRejected)
    }
}

impl Drop for GssapiSession {
    fn drop(&mut self) {
        // SAFETY: the connection is live, and is not used again.
        unsafe { library::sasl_dispose(&raw mut self.connection) }
    }
}
