//! Results as C sees them.

use std::ffi::c_int;

use uvrs_sys::Result;

/// Zero, or the error's negative code.
pub(crate) fn status(result: Result<()>) -> c_int {
    result.map_or_else(|error| error.code(), |()| 0)
}

/// Runs the body of an exported function, so that it can use `?`.
pub(crate) fn attempt(body: impl FnOnce() -> Result<()>) -> c_int {
    status(body())
}
