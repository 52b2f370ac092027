//! Points on the monotonic clock.

use std::time::Duration;

/// A point on the monotonic clock, in nanoseconds. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub u64);

impl Time {
    /// Later than any real time.
    pub const NEVER: Time = Time(u64::MAX);

    /// The time `delay` after this one.
    #[inline]
    pub fn after(self, delay: Duration) -> Time {
        let whole = delay.as_secs().saturating_mul(1_000_000_000);
        Time(self.0.saturating_add(whole).saturating_add(delay.subsec_nanos().into()))
    }

    /// The time `millis` milliseconds after this one.
    #[inline]
    pub fn after_millis(self, millis: u64) -> Time {
        Time(self.0.saturating_add(millis.saturating_mul(1_000_000)))
    }

    /// How long after `earlier` this is, or zero.
    #[inline]
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }

    /// Whole milliseconds since the clock's origin.
    #[inline]
    pub fn millis(self) -> u64 {
        self.0 / 1_000_000
    }
}
