//! Process-wide state that must notice `fork` and `exit`.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// A number that differs in the child of a later `fork`.
pub fn fork_generation() -> u32 {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    extern "C" fn forked() {
        FORKS.fetch_add(1, Relaxed);
    }
    // Not a `Once`, which a fork could copy half done. A second handler does no harm.
    if !WATCHING.load(Acquire) {
        // SAFETY: the handler is async-signal-safe, and the library is never unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(forked)) };
        WATCHING.swap(true, AcqRel);
    }
    FORKS.load(Relaxed)
}

/// Has `handler` called when the process exits normally.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a safe function, and the library is never unloaded.
    unsafe { libc::atexit(handler) };
}

/// A static that is made on first use, and again in the child of a fork, where the parent's
/// threads are gone and its locks may be held for ever. No value is ever dropped once shared.
pub struct PerProcess<T> {
    current: AtomicPtr<(u32, T)>,
    shared: PhantomData<T>,
}

impl<T: Send + Sync + 'static> PerProcess<T> {
    /// One with no value yet.
    pub const fn empty() -> Self {
        PerProcess { current: AtomicPtr::new(ptr::null_mut()), shared: PhantomData }
    }

    fn of_this_process(entry: *mut (u32, T)) -> Option<&'static T> {
        // SAFETY: an entry that has been published is never freed.
        let (generation, value) = unsafe { entry.as_ref() }?;
        (*generation == FORKS.load(Relaxed)).then_some(value)
    }

    /// This process's value, if it has been made.
    pub fn get(&self) -> Option<&'static T> {
        Self::of_this_process(self.current.load(Acquire))
    }

    /// This process's value. Threads that race may each call `make`; one result is kept.
    #[inline]
    pub fn get_or_init(&self, make: impl Fn() -> T) -> &'static T {
        loop {
            let seen = self.current.load(Acquire);
            if let Some(value) = Self::of_this_process(seen) {
                return value;
            }
            let fresh = Box::into_raw(Box::new((fork_generation(), make())));
            if self.current.compare_exchange(seen, fresh, AcqRel, Acquire).is_err() {
                // SAFETY: the box was never published.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}
