//! Shared libraries.

use std::ffi::{c_char, c_int, c_void};
use std::{mem, ptr};

use crate::abi::uv_lib_t;
use crate::{alloc, text};

/// Stands in for a message that there was no memory to copy.
static NO_MEMORY: &std::ffi::CStr = c"not enough memory for the loader's error message";

/// Replaces the library's message, which is null, [`NO_MEMORY`] or from `alloc`.
unsafe fn set_message(lib: &mut uv_lib_t, message: *mut c_char) {
    let old = mem::replace(&mut lib.errmsg, message);
    if old.cast_const() != NO_MEMORY.as_ptr() {
        // SAFETY: it is null or from `alloc`, and the library no longer points to it.
        unsafe { alloc::free(old) };
    }
}

/// Makes a call to the loader and keeps its error, which is the only sure sign of failure: a
/// symbol's value may be null.
unsafe fn load(lib: &mut uv_lib_t, call: impl FnOnce() -> *mut c_void) -> (*mut c_void, c_int) {
    // SAFETY: `dlerror` gives null or a string that lasts until this thread calls the loader again.
    unsafe {
        libc::dlerror();
        let found = call();
        let error = text::borrow(libc::dlerror()).ok().filter(|_| found.is_null());
        let Some(error) = error else { return (found, 0) };
        set_message(lib, alloc::string(error.to_bytes()).unwrap_or(NO_MEMORY.as_ptr().cast_mut()));
        (found, -1)
    }
}

/// Loads a shared library, or returns -1 and leaves the reason for `uv_dlerror`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_dlopen(filename: *const c_char, lib: *mut uv_lib_t) -> c_int {
    let mut opened = uv_lib_t { handle: ptr::null_mut(), errmsg: ptr::null_mut() };
    // SAFETY: libuv's contract.
    unsafe {
        let (handle, status) = load(&mut opened, || libc::dlopen(filename, libc::RTLD_LAZY));
        lib.write(uv_lib_t { handle, ..opened });
        status
    }
}

/// Unloads a shared library, and frees its error message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_dlclose(lib: *mut uv_lib_t) {
    // SAFETY: libuv's contract.
    unsafe {
        set_message(&mut *lib, ptr::null_mut());
        let handle = mem::take(&mut (*lib).handle);
        if !handle.is_null() {
            libc::dlclose(handle);
        }
    }
}

/// Finds a symbol, or returns -1 and leaves the reason for `uv_dlerror`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_dlsym(
    lib: *mut uv_lib_t,
    name: *const c_char,
    ptr: *mut *mut c_void,
) -> c_int {
    // SAFETY: libuv's contract.
    unsafe {
        let handle = (*lib).handle;
        let (symbol, status) = load(&mut *lib, || libc::dlsym(handle, name));
        ptr.write(symbol);
        status
    }
}

/// The message of the last failure of `uv_dlopen` or `uv_dlsym`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_dlerror(lib: *const uv_lib_t) -> *const c_char {
    // SAFETY: libuv's contract.
    let message = unsafe { (*lib).errmsg };
    if message.is_null() { c"no error".as_ptr() } else { message }
}
