//! Keeping signals and system calls out of each other's way.

use std::mem::MaybeUninit;
use std::ptr;

use crate::{Error, Result};

/// Runs `call` and puts `errno` back, as a signal handler must.
pub fn keeping_errno<T>(call: impl FnOnce() -> T) -> T {
    let saved = errno::errno();
    let result = call();
    errno::set_errno(saved);
    result
}

fn set_of(signal: libc::c_int) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), signal);
        set.assume_init()
    }
}

/// Runs `call` with `signal` blocked on this thread, telling it whether it was already.
pub(crate) fn with_blocked<T>(signal: libc::c_int, call: impl FnOnce(bool) -> T) -> T {
    let mut old = set_of(signal);
    // SAFETY: both sets are initialised.
    let was_blocked = unsafe {
        libc::pthread_sigmask(libc::SIG_BLOCK, &set_of(signal), &mut old);
        libc::sigismember(&old, signal) == 1
    };
    let result = call(was_blocked);
    // SAFETY: the set is initialised.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &old, ptr::null_mut()) };
    result
}

/// Runs a write and discards the `SIGPIPE` that it raises, leaving the disposition alone.
pub fn without_sigpipe<T>(write: impl FnOnce() -> Result<T>) -> Result<T> {
    with_blocked(libc::SIGPIPE, |was_blocked| {
        let result = write();
        // A blocking write that is cut short raises the signal too, so look after a success.
        if !was_blocked && matches!(result, Ok(_) | Err(Error::EPIPE)) {
            let now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            // SAFETY: the set and the timeout are initialised.
            unsafe { libc::sigtimedwait(&set_of(libc::SIGPIPE), ptr::null_mut(), &now) };
        }
        result
    })
}
