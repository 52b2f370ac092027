//! Threads and locks.

use std::ffi::{c_int, c_uint, c_void};

constants! {
    /// Options of a new thread.
    typedef uv_thread_create_flags: c_uint {
        UV_THREAD_NO_FLAGS = 0,
        UV_THREAD_HAS_STACK_SIZE = 1,
    }

    /// Priorities of a thread.
    enum: c_int {
        UV_THREAD_PRIORITY_LOWEST = -2,
        UV_THREAD_PRIORITY_BELOW_NORMAL = -1,
        UV_THREAD_PRIORITY_NORMAL = 0,
        UV_THREAD_PRIORITY_ABOVE_NORMAL = 1,
        UV_THREAD_PRIORITY_HIGHEST = 2,
    }
}

/// The first value of a [`uv_once_t`].
pub const UV_ONCE_INIT: uv_once_t = libc::PTHREAD_ONCE_INIT;

/// A thread.
pub type uv_thread_t = libc::pthread_t;
/// Remembers whether `uv_once` has run.
pub type uv_once_t = libc::pthread_once_t;
/// A lock.
pub type uv_mutex_t = libc::pthread_mutex_t;
/// A lock for many readers or one writer.
pub type uv_rwlock_t = libc::pthread_rwlock_t;
/// A semaphore.
pub type uv_sem_t = libc::sem_t;
/// A condition variable.
pub type uv_cond_t = libc::pthread_cond_t;
/// A meeting point for a number of threads.
pub type uv_barrier_t = libc::pthread_barrier_t;
/// Names a value that each thread has its own of.
pub type uv_key_t = libc::pthread_key_t;

/// The body of a thread.
pub type uv_thread_cb = Option<unsafe extern "C-unwind" fn(arg: *mut c_void)>;

records! {
    /// How to make a thread.
    struct uv_thread_options_t as uv_thread_options_s {
        /// Any of `uv_thread_create_flags`.
        flags: c_uint,
        stack_size: usize,
    }
}
