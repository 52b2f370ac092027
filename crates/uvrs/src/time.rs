//! Sleeping, ticking and timing out, on the loop's clock.
//!
//! ```
//! use std::time::Duration;
//! use uvrs::time::{sleep, timeout};
//!
//! uvrs::block_on(async {
//!     let slow = sleep(Duration::from_secs(60));
//!     assert!(timeout(Duration::from_millis(1), slow).await.is_err());
//! });
//! ```

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, Instant};
use std::{fmt, io};

use uvrs_core::Key;
use uvrs_sys::Time;

use crate::error::{Code, failure};
use crate::frontend::Owner;
use crate::handle::out_of_handles;
use crate::{Loop, LoopRef};

/// Longer delays are cut to this, which an `Instant` can hold on every platform.
const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

/// Reads the current loop's clock.
///
/// # Panics
///
/// If no loop is running on this thread.
#[track_caller]
pub fn now() -> Instant {
    after(&Loop::current(), Duration::ZERO)
}

#[inline]
fn after(lp: &Loop, delay: Duration) -> Instant {
    lp.update_time();
    lp.now() + delay.min(CENTURY)
}

/// A timer in the core, which holds the waker itself.
#[derive(Debug)]
struct Alarm {
    lp: LoopRef,
    key: Key,
    deadline: Time,
}

impl Alarm {
    /// On a loop that has been dropped, it never rings.
    #[inline]
    fn new(lp: LoopRef, deadline: Instant, waker: &Waker) -> Alarm {
        let (owner, deadline) = (Owner::Sleeper(waker.clone()), lp.time(deadline));
        let started = lp.with(|core| {
            let key = core.add_timer(owner)?;
            core.timer(key)?.start_at(deadline, Duration::ZERO).map(|()| key)
        });
        let key = started.unwrap_or(Ok(Key::default())).unwrap_or_else(|_| out_of_handles());
        Alarm { lp, key, deadline }
    }

    #[inline]
    fn reset(&mut self, deadline: Instant) {
        let deadline = self.lp.time(deadline);
        let old = std::mem::replace(&mut self.deadline, deadline);
        self.lp.with(|core| crate::timer::arm(core, self.key, old > core.now(), deadline));
    }

    /// None if its loop has been dropped.
    #[inline]
    fn poll(&self, waker: &Waker) -> Option<Poll<()>> {
        // The old waker is dropped once the core is free.
        let _replaced;
        let mut core = self.lp.core();
        let core = core.as_mut()?;
        if core.timer(self.key).ok()?.deadline().is_none() {
            return Some(Poll::Ready(()));
        }
        if let Owner::Sleeper(known) = core.data_mut(self.key)?
            && !known.will_wake(waker)
        {
            _replaced = std::mem::replace(known, waker.clone());
        }
        Some(Poll::Pending)
    }
}

impl Drop for Alarm {
    #[inline]
    fn drop(&mut self) {
        self.lp.with(|core| core.discard(self.key));
    }
}

#[derive(Clone, Copy, Debug)]
enum Due {
    At(Instant),
    /// For a sleep that was made where there was no clock to read.
    After(Duration),
}

/// The future of [`sleep`] and [`sleep_until`]. It is never early, and even with a deadline that
/// has passed it waits for the timers phase.
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct Sleep {
    due: Due,
    /// Set by the first poll.
    alarm: Option<Alarm>,
}

/// Waits for `delay`, counted from this call, or from the first poll if no loop is running yet.
///
/// ```
/// uvrs::block_on(uvrs::time::sleep(std::time::Duration::from_micros(250)));
/// ```
#[inline]
pub fn sleep(delay: Duration) -> Sleep {
    let due = Loop::try_current().map_or(Due::After(delay), |lp| Due::At(after(&lp, delay)));
    Sleep { due, alarm: None }
}

/// Waits until `deadline`.
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep { due: Due::At(deadline), alarm: None }
}

impl Sleep {
    /// When the sleep ends.
    pub fn deadline(&mut self) -> Instant {
        let deadline = match self.due {
            Due::At(deadline) => deadline,
            Due::After(delay) => after(&Loop::current(), delay),
        };
        self.due = Due::At(deadline);
        deadline
    }

    /// Moves the deadline, even if it has been reached. This is cheaper than a new sleep.
    #[inline]
    pub fn reset(&mut self, deadline: Instant) {
        self.due = Due::At(deadline);
        self.alarm.iter_mut().for_each(|alarm| alarm.reset(deadline));
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.alarm.as_ref().and_then(|alarm| alarm.poll(cx.waker())).unwrap_or_else(|| {
            self.alarm = Some(Alarm::new(Loop::current(), self.deadline(), cx.waker()));
            Poll::Pending
        })
    }
}

/// The error of a [`timeout`]. It converts to an [`io::Error`] of the kind `TimedOut`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Elapsed;

impl fmt::Display for Elapsed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the deadline has passed")
    }
}

impl std::error::Error for Elapsed {}

impl From<Elapsed> for io::Error {
    fn from(_: Elapsed) -> io::Error {
        failure(Code::ETIMEDOUT, "the deadline has passed")
    }
}

pin_project_lite::pin_project! {
    /// The future of [`timeout`] and [`timeout_at`].
    #[derive(Debug)]
    #[must_use = "futures do nothing unless they are awaited"]
    pub struct Timeout<F> {
        #[pin]
        future: F,
        limit: Sleep,
    }
}

/// Waits for `future`, for at most `limit`. If both are ready, the future wins.
#[inline]
pub fn timeout<F: IntoFuture>(limit: Duration, future: F) -> Timeout<F::IntoFuture> {
    Timeout { future: future.into_future(), limit: sleep(limit) }
}

/// As [`timeout`], with a deadline.
pub fn timeout_at<F: IntoFuture>(deadline: Instant, future: F) -> Timeout<F::IntoFuture> {
    Timeout { future: future.into_future(), limit: sleep_until(deadline) }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, Elapsed>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        match this.future.poll(cx) {
            Poll::Ready(output) => Poll::Ready(Ok(output)),
            Poll::Pending => Pin::new(this.limit).poll(cx).map(|()| Err(Elapsed)),
        }
    }
}

/// Ticks at a fixed rate. Every tick is due a whole number of periods after the first, so lateness
/// does not add up. After a hold-up one tick comes at once, and the others that were missed are
/// skipped.
///
/// ```
/// use std::time::Duration;
///
/// uvrs::block_on(async {
///     let mut frames = uvrs::time::interval(Duration::from_millis(2));
///     let first = frames.tick().await;
///     let second = frames.tick().await;
///     assert_eq!((second - first).as_nanos() % 2_000_000, 0);
/// });
/// ```
#[derive(Debug)]
pub struct Interval {
    next: Sleep,
    period: Duration,
}

/// Ticks now, and then every `period`. A period of zero ticks once in each turn.
pub fn interval(period: Duration) -> Interval {
    Interval { next: sleep(Duration::ZERO), period }
}

/// Ticks at `start`, and then every `period`.
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    Interval { next: sleep_until(start), period }
}

impl Interval {
    /// Waits for the next tick, and tells when it was due. Dropping the future loses no tick.
    pub async fn tick(&mut self) -> Instant {
        poll_fn(|cx| self.poll_tick(cx)).await
    }

    /// The time between ticks.
    pub fn period(&self) -> Duration {
        self.period
    }

    fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<Instant> {
        ready!(Pin::new(&mut self.next).poll(cx));
        let due = self.next.deadline();
        let period = self.period.clamp(Duration::from_nanos(1), CENTURY).as_nanos();
        let periods = now().saturating_duration_since(due).as_nanos() / period + 1;
        self.next.reset(due + Duration::from_nanos_u128(periods * period));
        Poll::Ready(due)
    }
}

impl futures_core::Stream for Interval {
    type Item = Instant;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Instant>> {
        self.poll_tick(cx).map(Some)
    }
}
