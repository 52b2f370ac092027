//! Threads for loom. Time stands still, and a wait with a timeout ends once others have had a turn.
//!
//! Loom's own `unpark` also rouses a thread that waits for a lock, so parking is built anew.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use loom::sync::Condvar;
pub use loom::sync::atomic::AtomicBool;
pub use loom::sync::{Mutex, MutexGuard};
use uvrs_sys::{Result, Time};

use super::lock;

// Loom runs all the threads of a model on one of the system's.
std::thread_local!(pub static PARALLELISM: Cell<usize> = const { Cell::new(2) });
loom::thread_local!(static CURRENT: RefCell<Option<Thread>> = RefCell::new(None));

#[derive(Clone, Default)]
pub struct Thread(Arc<(Mutex<bool>, Condvar)>);

impl Thread {
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub fn unpark(&self) {
        *lock(&self.0.0) = true;
        self.0.1.notify_one();
    }
}

pub struct JoinHandle(Thread, loom::thread::JoinHandle<()>);

impl JoinHandle {
    pub fn thread(&self) -> &Thread {
        &self.0
    }

    pub fn join(self) -> std::thread::Result<()> {
        self.1.join()
    }
}

pub fn current() -> Thread {
    CURRENT.with(|current| current.borrow_mut().get_or_insert_default().clone())
}

pub fn spawn(_name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle> {
    let thread = Thread::default();
    let own = thread.clone();
    let handle = loom::thread::Builder::new().stack_size(1 << 14).spawn(move || {
        CURRENT.with(|current| current.replace(Some(own)));
        work();
    })?;
    Ok(JoinHandle(thread, handle))
}

pub fn park() {
    let thread = current();
    let mut permit = lock(&thread.0.0);
    while !std::mem::take(&mut *permit) {
        permit = thread.0.1.wait(permit).expect("no thread panics with this lock");
    }
}

pub fn park_timeout(timeout: Duration) {
    sleep(timeout);
}

pub fn sleep(_: Duration) {
    loom::thread::yield_now();
}

pub fn now() -> Time {
    Time(0)
}

pub fn parallelism() -> usize {
    PARALLELISM.get()
}

pub fn processor() -> Option<usize> {
    None
}
