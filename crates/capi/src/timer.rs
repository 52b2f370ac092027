//! `uv_timer_t`.

use std::ffi::c_int;
use std::time::Duration;

use uvrs_sys::Error;

use crate::abi::*;
use crate::event_loop::uv_now;
use crate::frontend::Core;
use crate::handle::Handle;
use crate::status::attempt;

/// Shows when the timer is due. This keeps a range that nanoseconds would lose.
#[inline]
unsafe fn show_due(timer: *mut uv_timer_t, delay: u64) {
    // SAFETY: the caller vouches for an open timer.
    unsafe { (*timer).timeout = uv_now((*timer).loop_).saturating_add(delay) };
}

#[inline]
pub(crate) unsafe fn fire(handle: Handle) {
    let timer = handle.as_ptr::<uv_timer_t>();
    // SAFETY: the caller vouches for an open timer.
    unsafe {
        if handle.is_active() {
            show_due(timer, (*timer).repeat);
        }
        if let Some(callback) = (*timer).timer_cb {
            callback(timer);
        }
    }
}

/// Prepares a timer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_timer_init(loop_: *mut uv_loop_t, handle: *mut uv_timer_t) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { Handle::init(loop_, handle, UV_TIMER, Core::add_timer) }
}

/// Starts or restarts a timer: `timeout` ms after the cached time, then every `repeat` if not 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_timer_start(
    handle: *mut uv_timer_t,
    cb: uv_timer_cb,
    timeout: u64,
    repeat: u64,
) -> c_int {
    // SAFETY: libuv's contract.
    attempt(|| unsafe {
        cb.ok_or(Error::EINVAL)?;
        let timer = Handle::of(handle);
        timer.with(|core, key| {
            let (deadline, period) =
                (core.now().after_millis(timeout), Duration::from_millis(repeat));
            if !timer.is_active() {
                return core.timer(key)?.start_at(deadline, period);
            }
            core.restart_timer(key, deadline, Some(period));
            Ok(())
        })?;
        ((*handle).timer_cb, (*handle).repeat) = (cb, repeat);
        show_due(handle, timeout);
        Ok(())
    })
}

/// Stops a timer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_timer_stop(handle: *mut uv_timer_t) -> c_int {
    // SAFETY: libuv's contract.
    let handle = unsafe { Handle::of(handle) };
    if handle.is_active() {
        let _ = handle.with(|core, key| core.timer(key).map(|mut timer| timer.stop()));
    }
    0
}

/// Restarts a repeating timer from now. Fails with `UV_EINVAL` if it has never been started.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_timer_again(handle: *mut uv_timer_t) -> c_int {
    // SAFETY: libuv's contract.
    attempt(|| unsafe {
        let (callback, repeat) = ((*handle).timer_cb.ok_or(Error::EINVAL)?, (*handle).repeat);
        if repeat != 0 {
            uv_timer_start(handle, Some(callback), repeat, repeat);
        }
        Ok(())
    })
}

/// Sets a timer's period in milliseconds, from the next time that it fires.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_timer_set_repeat(handle: *mut uv_timer_t, repeat: u64) {
    let period = Duration::from_millis(repeat);
    // SAFETY: libuv's contract.
    unsafe {
        (*handle).repeat = repeat;
        let _ = Handle::of(handle)
            .with(|core, key| core.timer(key).map(|mut it| it.set_repeat(period)));
    }
}

/// A timer's period in milliseconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_timer_get_repeat(handle: *const uv_timer_t) -> u64 {
    // SAFETY: libuv's contract.
    unsafe { (*handle).repeat }
}

/// Milliseconds from the cached time until a timer is due, or 0 if that has passed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_timer_get_due_in(handle: *const uv_timer_t) -> u64 {
    // SAFETY: libuv's contract.
    unsafe { (*handle).timeout.saturating_sub(uv_now((*handle).loop_)) }
}
