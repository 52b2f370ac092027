//! `uv_fs_poll_t`.

use std::ffi::{c_char, c_int, c_uint};
use std::time::Duration;

use uvrs_sys::Error;

use crate::abi::*;
use crate::fs_event::store_path;
use crate::handle::Handle;
use crate::status::{attempt, status};
use crate::text;

/// Where a handle keeps its callback: in its one private word.
unsafe fn callback(handle: *mut uv_fs_poll_t) -> *mut uv_fs_poll_cb {
    // SAFETY: the caller vouches for the handle.
    unsafe { (&raw mut (*handle).poll_ctx).cast() }
}

pub(crate) unsafe fn tell(handle: Handle) {
    let change = handle.with(|core, key| Ok(core.fs_poll(key)?.change()));
    let handle = handle.as_ptr::<uv_fs_poll_t>();
    // SAFETY: the caller vouches for an open handle of this kind, and holds no core.
    unsafe {
        if let (Ok(Some((previous, current))), Some(callback)) = (change, *callback(handle)) {
            let [prev, curr] = [previous, current.ok()].map(|it| (&it.unwrap_or_default()).into());
            callback(handle, status(current.map(drop)), &prev, &curr);
        }
    }
}

/// Prepares a handle that looks at a file's status at intervals.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_fs_poll_init(
    loop_: *mut uv_loop_t,
    handle: *mut uv_fs_poll_t,
) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { Handle::init(loop_, handle, UV_FS_POLL, |core, handle| core.add_fs_poll(handle)) }
}

/// Looks at `path` every `interval` milliseconds, and calls `poll_cb` when its status or its error
/// has changed. On an active handle it does nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_fs_poll_start(
    handle: *mut uv_fs_poll_t,
    poll_cb: uv_fs_poll_cb,
    path: *const c_char,
    interval: c_uint,
) -> c_int {
    let interval = Duration::from_millis(interval.into());
    // SAFETY: libuv's contract.
    attempt(|| unsafe {
        let path = text::path(path)?;
        match Handle::of(handle).with(|core, key| core.fs_poll(key)?.start(path, interval)) {
            Err(Error::EALREADY) => Ok(()),
            started => started.map(|()| callback(handle).write(poll_cb)),
        }
    })
}

/// Stops looking. It never fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_fs_poll_stop(handle: *mut uv_fs_poll_t) -> c_int {
    // SAFETY: libuv's contract.
    let handle = unsafe { Handle::of(handle) };
    let _ = handle.with(|core, key| core.fs_poll(key).map(|mut it| it.stop()));
    0
}

/// The path that an active handle looks at.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_fs_poll_getpath(
    handle: *mut uv_fs_poll_t,
    buffer: *mut c_char,
    size: *mut usize,
) -> c_int {
    // SAFETY: libuv's contract.
    attempt(|| unsafe {
        Handle::of(handle).with(|core, key| store_path(core.fs_poll(key)?.path(), buffer, size))
    })
}
