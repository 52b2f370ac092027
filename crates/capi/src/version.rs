//! The version of libuv that programs find at run time.

use std::ffi::{c_char, c_uint};

use crate::abi::UV_VERSION_HEX;

/// The library's version, packed like `UV_VERSION_HEX`.
#[unsafe(no_mangle)]
pub extern "C" fn uv_version() -> c_uint {
    UV_VERSION_HEX
}

/// The library's version, as text.
#[unsafe(no_mangle)]
pub extern "C" fn uv_version_string() -> *const c_char {
    c"1.52.1".as_ptr()
}
