//! When it pays to wait for another thread without sleeping.
//!
//! Going to sleep and being woken cost tens of microseconds; a hand-off between two running
//! threads costs a fraction of one. But a spin that ends in sleep anyway is waste, and one that
//! keeps the other thread from the processor is worse. So a thread spins only in the midst of a
//! rapid exchange, only briefly, and ever more rarely while its spins miss.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use uvrs_sys::Time;

/// The longest spin. It covers the other thread's wake-up, so that an exchange can get going.
pub(crate) const LIMIT: Duration = Duration::from_micros(50);
/// A wait no longer than this, sleep included, belongs to a rapid exchange.
const RAPID: Duration = Duration::from_micros(150);
/// How many such waits in a row it takes to start spinning.
const STREAK: u8 = 8;
/// The most chances to spin that are passed up after a miss.
const MAX_PENALTY: u16 = 1024;

/// How many threads of this process can run at once, affinity and CPU quota considered.
pub(crate) fn parallelism() -> usize {
    // Not a `OnceLock`, which a fork could copy while it is held.
    static KNOWN: AtomicUsize = AtomicUsize::new(0);
    if KNOWN.load(Relaxed) == 0 {
        KNOWN.store(std::thread::available_parallelism().map_or(1, usize::from), Relaxed);
    }
    KNOWN.load(Relaxed)
}

/// Spins until `done`, for at most `limit`, and tells which came first.
pub(crate) fn until(limit: Duration, done: impl Fn() -> bool) -> bool {
    let mut deadline = None;
    loop {
        for _ in 0..16 {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
        let now = Time::now();
        if now >= *deadline.get_or_insert(now.after(limit)) {
            return false;
        }
    }
}

/// One waiter's record of its recent waits.
#[derive(Default)]
pub(crate) struct Spinner {
    streak: u8,
    penalty: u16,
    /// How many more chances to pass up.
    abstain: u16,
}

impl Spinner {
    /// Whether the coming wait should begin with a spin.
    #[inline]
    pub fn worthwhile(&mut self) -> bool {
        if self.streak < STREAK {
            return false;
        }
        let willing = self.abstain == 0;
        self.abstain = self.abstain.saturating_sub(1);
        willing && parallelism() > 1
    }

    /// Records whether a spin saw what it waited for.
    pub fn spun(&mut self, caught: bool) {
        if caught {
            self.penalty = self.penalty.saturating_sub(1 + self.penalty / 8);
        } else {
            self.abstain = self.penalty;
            self.penalty = (self.penalty * 2 + 1).min(MAX_PENALTY);
        }
    }

    /// Records how long a wait took if another thread ended it, and none if something else did.
    #[inline]
    pub fn waited(&mut self, handed_off: Option<Duration>) {
        let rapid = handed_off.is_some_and(|wait| wait <= RAPID);
        self.streak = if rapid { self.streak.saturating_add(1) } else { 0 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHORT: Option<Duration> = Some(Duration::from_micros(30));

    #[test]
    fn a_light_load_never_spins() {
        let mut spinner = Spinner::default();
        for _ in 0..1000 {
            spinner.waited(SHORT);
            assert!(!spinner.worthwhile());
            spinner.waited(Some(Duration::from_millis(2)));
            assert!(!spinner.worthwhile());
        }
    }

    #[test]
    fn spins_that_keep_missing_become_rare() {
        let mut spinner = Spinner::default();
        let mut spins = 0;
        for _ in 0..100_000 {
            if spinner.worthwhile() {
                spins += 1;
                spinner.spun(false);
            }
            spinner.waited(SHORT);
        }
        assert!(spins < 200, "{spins} spins");
        assert_eq!(spins > 0, parallelism() > 1);
    }
}
