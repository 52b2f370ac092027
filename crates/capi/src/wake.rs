//! `uv_async_t`. Its wake cell is in `u`, so a send touches nothing that closing frees.

use std::ffi::c_int;
use std::ptr::NonNull;

use uvrs_sys::wake::WakeCell;

use crate::abi::*;
use crate::handle::Handle;

const _: () = assert!(size_of::<WakeCell>() <= size_of::<uv_handle_u>());

unsafe fn cell(handle: *mut uv_async_t) -> NonNull<WakeCell> {
    // SAFETY: the caller vouches for the handle.
    unsafe { NonNull::new_unchecked(&raw mut (*handle).u) }.cast()
}

pub(crate) unsafe fn woken(handle: Handle) {
    let handle = handle.as_ptr::<uv_async_t>();
    // SAFETY: the caller vouches for an open async handle.
    unsafe { (*handle).async_cb.into_iter().for_each(|callback| callback(handle)) };
}

/// Prepares and starts a handle through which any thread can wake the loop. `async_cb` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_async_init(
    loop_: *mut uv_loop_t,
    async_: *mut uv_async_t,
    async_cb: uv_async_cb,
) -> c_int {
    // SAFETY: libuv's contract. The handle stays in place until after its receiver is dropped.
    unsafe {
        Handle::init(loop_, async_, UV_ASYNC, |core, handle| {
            (*async_).async_cb = async_cb;
            let added =
                core.add_async(handle, |inbox, token| ((), inbox.channel_at(cell(async_), token)));
            added.map(|(key, ())| key)
        })
    }
}

/// Has the callback called, once for one or more sends. Safe on any thread and in a signal handler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_async_send(async_: *mut uv_async_t) -> c_int {
    // SAFETY: libuv's contract. A handle that was never prepared may be all zeros.
    unsafe {
        if (*async_).type_ == UV_ASYNC {
            cell(async_).as_ref().wake();
        }
    }
    0
}
