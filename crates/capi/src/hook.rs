//! `uv_idle_t`, `uv_prepare_t` and `uv_check_t`, which have one layout.

use std::ffi::c_int;

use uvrs_core::hook::HookKind;
use uvrs_sys::Error;

use crate::abi::*;
use crate::handle::Handle;
use crate::status::attempt;

type Callback<T> = Option<unsafe extern "C-unwind" fn(handle: *mut T)>;

/// Where a hook of any kind keeps its callback.
unsafe fn callback_field<T>(handle: *mut T) -> *mut Callback<T> {
    // SAFETY: the caller vouches for a hook, and each kind has its callback where this one does.
    unsafe { (&raw mut (*handle.cast::<uv_idle_t>()).idle_cb).cast() }
}

#[inline]
pub(crate) unsafe fn run(handle: Handle) {
    let hook = handle.as_ptr::<uv_handle_t>();
    // SAFETY: the caller vouches for an open hook.
    unsafe { (*callback_field(hook)).into_iter().for_each(|callback| callback(hook)) };
}

unsafe fn init<T>(loop_: *mut uv_loop_t, hook: *mut T, kind: (uv_handle_type, HookKind)) -> c_int {
    // SAFETY: the caller vouches for both.
    unsafe { Handle::init(loop_, hook, kind.0, |core, handle| core.add_hook(handle, kind.1)) }
}

unsafe fn start<T>(hook: *mut T, callback: Callback<T>) -> c_int {
    // SAFETY: the caller vouches for a hook.
    attempt(|| unsafe {
        let handle = Handle::of(hook);
        if !handle.is_active() {
            *callback_field(hook) = Some(callback.ok_or(Error::EINVAL)?);
            handle.with(|core, key| core.hook(key)?.start())?;
        }
        Ok(())
    })
}

unsafe fn stop<T>(hook: *mut T) -> c_int {
    // SAFETY: the caller vouches for a hook.
    let _ = unsafe { Handle::of(hook) }.with(|core, key| core.hook(key).map(|mut it| it.stop()));
    0
}

/// Prepares an idle handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_idle_init(loop_: *mut uv_loop_t, idle: *mut uv_idle_t) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { init(loop_, idle, (UV_IDLE, HookKind::Idle)) }
}

/// Calls `cb` in every turn, and keeps the loop from blocking. Does nothing to an active handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_idle_start(idle: *mut uv_idle_t, cb: uv_idle_cb) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { start(idle, cb) }
}

/// Stops an idle handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_idle_stop(idle: *mut uv_idle_t) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { stop(idle) }
}

/// Prepares a prepare handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_prepare_init(
    loop_: *mut uv_loop_t,
    prepare: *mut uv_prepare_t,
) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { init(loop_, prepare, (UV_PREPARE, HookKind::Prepare)) }
}

/// Calls `cb` before every poll. Does nothing to an active handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_prepare_start(prepare: *mut uv_prepare_t, cb: uv_prepare_cb) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { start(prepare, cb) }
}

/// Stops a prepare handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_prepare_stop(prepare: *mut uv_prepare_t) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { stop(prepare) }
}

/// Prepares a check handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_check_init(loop_: *mut uv_loop_t, check: *mut uv_check_t) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { init(loop_, check, (UV_CHECK, HookKind::Check)) }
}

/// Calls `cb` after every poll. Does nothing to an active handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_check_start(check: *mut uv_check_t, cb: uv_check_cb) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { start(check, cb) }
}

/// Stops a check handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_check_stop(check: *mut uv_check_t) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { stop(check) }
}
