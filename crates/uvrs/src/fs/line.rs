//! Keeps the operations on one open file in the order that they were asked for.
//!
//! Each takes a place in line as it is submitted, and its thread waits for its turn. The pool
//! starts jobs in order and a cancelled job is dropped at once, so whoever is waited for is running.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// What an operation can run beside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Company {
    /// Others like it: it changes nothing, not even the position.
    Shared,
    /// Nothing.
    Alone,
}

#[derive(Default)]
pub(super) struct Line {
    state: Mutex<State>,
    moved: Condvar,
}

#[derive(Default)]
struct State {
    /// In the order of their numbers.
    places: VecDeque<(u64, Company)>,
    next: u64,
    sleepers: usize,
}

/// A place in line, which is given up when dropped.
pub(super) struct Place {
    line: Arc<Line>,
    number: u64,
    company: Company,
}

impl Line {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn join(self: &Arc<Line>, company: Company) -> Place {
        let mut state = self.lock();
        let number = state.next;
        state.next += 1;
        state.places.push_back((number, company));
        Place { line: self.clone(), number, company }
    }
}

impl Place {
    fn is_next(&self, state: &State) -> bool {
        let mut ahead = state.places.iter().take_while(|(number, _)| *number < self.number);
        ahead.all(|&(_, theirs)| theirs == Company::Shared && self.company == Company::Shared)
    }

    pub fn wait_for_turn(&self) {
        /// Most operations end sooner than a thread could go to sleep and be woken.
        const YIELDS: usize = 20;
        for _ in 0..YIELDS {
            if self.is_next(&self.line.lock()) {
                return;
            }
            std::thread::yield_now();
        }
        let mut state = self.line.lock();
        state.sleepers += 1;
        let woken = self.line.moved.wait_while(state, |state| !self.is_next(state));
        woken.unwrap_or_else(PoisonError::into_inner).sleepers -= 1;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut state = self.line.lock();
        let index = state.places.partition_point(|(number, _)| *number < self.number);
        state.places.remove(index);
        if state.sleepers > 0 {
            self.line.moved.notify_all();
        }
    }
}
