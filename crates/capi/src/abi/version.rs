//! The version of libuv whose ABI this is.

use std::ffi::{CStr, c_uint};

constants! {
    /// The version of libuv whose interface this is.
    define: c_uint {
        UV_VERSION_MAJOR = 1,
        UV_VERSION_MINOR = 52,
        UV_VERSION_PATCH = 1,
        UV_VERSION_IS_RELEASE = 1,
        UV_VERSION_HEX = (UV_VERSION_MAJOR << 16) | (UV_VERSION_MINOR << 8) | UV_VERSION_PATCH,
    }
}

/// What follows the numbers in the version of a pre-release.
pub const UV_VERSION_SUFFIX: &CStr = c"";
