//! Node's two queues, which belong to no phase.

use std::cell::RefCell;
use std::collections::VecDeque;

use crate::Loop;
use crate::task::Runnable;

pub(crate) type Task = Box<dyn FnOnce(&Loop)>;

enum Microtask {
    Call(Task),
    Poll(Runnable),
}

#[derive(Default)]
pub(crate) struct Queues {
    ticks: RefCell<VecDeque<Task>>,
    microtasks: RefCell<VecDeque<Microtask>>,
}

impl Queues {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ticks.borrow().is_empty() && self.microtasks.borrow().is_empty()
    }

    #[inline]
    pub fn push_task(&self, task: Runnable) {
        self.microtasks.borrow_mut().push_back(Microtask::Poll(task));
    }

    pub fn clear(&self) {
        drop((self.ticks.take(), self.microtasks.take()));
    }
}

#[inline]
fn pop<T>(queue: &RefCell<VecDeque<T>>) -> Option<T> {
    queue.borrow_mut().pop_front()
}

impl Loop {
    /// Runs `callback` as soon as the current callback returns, before any microtask, as Node's
    /// `process.nextTick` does. Next-ticks that keep queuing more keep the loop from its I/O.
    ///
    /// ```
    /// # let lp = uvrs::Loop::new()?;
    /// lp.queue_microtask(|_| println!("second"));
    /// lp.next_tick(|_| println!("first"));
    /// lp.run();
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn next_tick(&self, callback: impl FnOnce(&Loop) + 'static) {
        if self.is_open() {
            self.inner.queues.ticks.borrow_mut().push_back(Box::new(callback));
        }
    }

    /// Runs `callback` after the current callback and its next-ticks, as Node's `queueMicrotask`
    /// does. A next-tick that a microtask queues waits until no microtask is left.
    pub fn queue_microtask(&self, callback: impl FnOnce(&Loop) + 'static) {
        if self.is_open() {
            self.inner
                .queues
                .microtasks
                .borrow_mut()
                .push_back(Microtask::Call(Box::new(callback)));
        }
    }

    #[inline]
    pub(crate) fn drain_queues(&self) {
        let queues = &self.inner.queues;
        while !queues.is_empty() {
            while let Some(callback) = pop(&queues.ticks) {
                callback(self);
            }
            while let Some(microtask) = pop(&queues.microtasks) {
                match microtask {
                    Microtask::Call(callback) => callback(self),
                    Microtask::Poll(task) => _ = self.as_task(|| task.run()),
                }
            }
        }
    }
}
