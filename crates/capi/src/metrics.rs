//! A loop's counters.

use std::ffi::c_int;
use std::ptr;

use uvrs_sys::Time;

use crate::abi::*;
use crate::event_loop::{core, inner};
use crate::out;

/// Copies the loop's counters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_metrics_info(
    loop_: *mut uv_loop_t,
    metrics: *mut uv_metrics_t,
) -> c_int {
    // SAFETY: libuv's contract.
    unsafe {
        out::store(metrics, || {
            let counts = core(loop_)?.metrics();
            Ok(uv_metrics_t {
                loop_count: counts.turns,
                events: counts.events,
                events_waiting: counts.events_waiting,
                reserved: [ptr::null_mut(); 13],
            })
        })
    }
}

/// Nanoseconds spent waiting since `UV_METRICS_IDLE_TIME` was set. Any thread may call this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_metrics_idle_time(loop_: *mut uv_loop_t) -> u64 {
    // SAFETY: libuv's contract.
    let clock = unsafe { inner(loop_) }.ok().and_then(|inner| inner.idle.get());
    clock.map_or(0, |clock| clock.read(Time::now).as_nanos() as u64)
}
