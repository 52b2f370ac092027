//! Time-outs that are put off again and again, and sleeps that end.

use std::cell::Cell;
use std::time::Instant;

use futures_lite::future::poll_once;

use super::side_by_side;
use crate::fixture::{Dice, RESTARTS_PER_TURN};
use crate::runtime::{Runtime, Timeout};
use crate::stopwatch::Stopwatch;

pub async fn restart<R: Runtime>(count: usize, watch: &Stopwatch) {
    let mut dice = Dice::default();
    let mut timeouts = Vec::with_capacity(count);
    for _ in 0..count {
        let mut timeout = R::timeout(Instant::now() + dice.long_delay(watch.duration));
        assert!(poll_once(&mut timeout).await.is_none());
        timeouts.push(timeout);
    }
    let turn = async || {
        let now = Instant::now();
        for _ in 0..RESTARTS_PER_TURN {
            timeouts[dice.below(count)].put_off(now + dice.long_delay(watch.duration));
        }
        assert!(poll_once(&mut timeouts[dice.below(count)]).await.is_none());
        R::yield_now().await;
    };
    watch.repeat(RESTARTS_PER_TURN, turn).await;
}

/// Each timer is a task that sleeps again and again.
pub async fn fire<R: Runtime>(count: usize, watch: &'static Stopwatch) {
    let (fired, going) = &*Box::leak(Box::new((Cell::new(0), Cell::new(true))));
    let sleeper = |number: usize| async move {
        let mut dice = Dice(number as u64);
        while going.get() {
            let delay = dice.short_delay();
            // Reading the clock for every check would cost as much as the timer.
            let due = number.is_multiple_of(256).then(|| Instant::now() + delay);
            R::sleep(delay).await;
            assert!(due.is_none_or(|due| Instant::now() >= due), "a timer was early");
            // Runtimes fire timers in waves, so only whole ones are counted.
            if fired.replace(fired.get() + 1) + 1 == count {
                going.set(watch.count(fired.take() as u64));
            }
        }
    };
    watch.start();
    side_by_side::<R>((0..count).map(sleeper)).await;
}
