//! Environment variables, and the directories that a process lives in.

use std::env;
use std::ffi::{OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

use uvrs_sys::{Error, check, os};

use super::copy_out;
use crate::abi::uv_env_item_t;
use crate::out::{free_list, store_list, strings};
use crate::status::attempt;
use crate::text::{self, TextOut};

/// Lists the environment. `uv_os_free_environ` frees the list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_os_environ(
    envitems: *mut *mut uv_env_item_t,
    count: *mut c_int,
) -> c_int {
    let convert = |(name, value): &(OsString, OsString)| {
        let [name, value] = strings([name.as_bytes(), value.as_bytes()])?;
        Ok(uv_env_item_t { name, value })
    };
    let variables = Ok(env::vars_os().collect());
    // SAFETY: libuv's contract.
    unsafe { store_list((envitems, count), variables, convert, uv_os_free_environ) }
}

/// Frees a list from `uv_os_environ`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_os_free_environ(envitems: *mut uv_env_item_t, count: c_int) {
    // SAFETY: libuv's contract; each name begins the allocation that holds its value too.
    unsafe { free_list(envitems, count, |item| item.name) }
}

/// Copies a variable's value, or fails with `UV_ENOENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_os_getenv(
    name: *const c_char,
    buffer: *mut c_char,
    size: *mut usize,
) -> c_int {
    // SAFETY: libuv's contract, which has nobody change the environment meanwhile.
    unsafe {
        copy_out(buffer, size, || {
            let value = text::borrow(libc::getenv(text::borrow(name)?.as_ptr()));
            Ok(OsStr::from_bytes(value.map_err(|_| Error::ENOENT)?.to_bytes()))
        })
    }
}

/// Creates or changes a variable. No other thread may be using the environment.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_os_setenv(name: *const c_char, value: *const c_char) -> c_int {
    // SAFETY: libuv's contract.
    attempt(|| unsafe {
        let (name, value) = (text::borrow(name)?, text::borrow(value)?);
        check(libc::setenv(name.as_ptr(), value.as_ptr(), 1)).map(drop)
    })
}

/// Removes a variable if it exists. No other thread may be using the environment.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_os_unsetenv(name: *const c_char) -> c_int {
    // SAFETY: libuv's contract.
    attempt(|| unsafe { check(libc::unsetenv(text::borrow(name)?.as_ptr())).map(drop) })
}

/// Copies `HOME`, or else the effective user's home directory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_os_homedir(buffer: *mut c_char, size: *mut usize) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { copy_out(buffer, size, os::home_dir) }
}

/// Copies the first of `TMPDIR`, `TMP`, `TEMP` and `TEMPDIR` that is set, or else `/tmp`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_os_tmpdir(buffer: *mut c_char, size: *mut usize) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { copy_out(buffer, size, || Ok(os::temp_dir())) }
}

/// Copies the working directory's path.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_cwd(buffer: *mut c_char, size: *mut usize) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { copy_out(buffer, size, || Ok(env::current_dir()?)) }
}

/// Changes the working directory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_chdir(dir: *const c_char) -> c_int {
    attempt(|| {
        // SAFETY: libuv's contract.
        let dir = unsafe { text::borrow(dir) }.map_err(|_| Error::EFAULT)?;
        Ok(env::set_current_dir(OsStr::from_bytes(dir.to_bytes()))?)
    })
}

/// Copies as much of the running program's path as fits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_exepath(buffer: *mut c_char, size: *mut usize) -> c_int {
    attempt(|| {
        // SAFETY: libuv's contract.
        let out = unsafe { TextOut::new(buffer, size) }?;
        // std's `current_exe` hides the error's code when `/proc` is not mounted.
        out.fill_truncated(std::fs::read_link("/proc/self/exe")?.as_os_str().as_bytes());
        Ok(())
    })
}
