//! The cost of tasks, and their fairness.

use std::future::poll_fn;
use std::task::Poll;
use std::time::{Duration, Instant};

use crate::runtime::Runtime;
use crate::stopwatch::{Stopwatch, peak_bytes};

/// Spawns all the tasks, and then joins them.
async fn batch<R: Runtime>(count: usize, yields: bool) {
    let task = async move |number| {
        if yields {
            R::yield_now().await;
        }
        number
    };
    let handles: Vec<_> =
        (0..count).map(|number| R::spawn(async move { task(number).await })).collect();
    for (number, handle) in handles.into_iter().enumerate() {
        assert_eq!(handle.await.unwrap(), number);
    }
}

pub async fn spawn<R: Runtime>(count: usize, yields: bool, watch: &Stopwatch) {
    watch.start();
    batch::<R>(count, yields).await;
    while watch.count(count as u64) {
        batch::<R>(count, yields).await;
    }
}

pub async fn bytes<R: Runtime>(count: usize, watch: &Stopwatch) {
    let before = peak_bytes();
    batch::<R>(count, true).await;
    watch.settle((peak_bytes() - before) as f64 / count as f64);
}

pub async fn timer_delay<R: Runtime>(millis: usize, watch: &Stopwatch) {
    let _busy = R::spawn(poll_fn(|cx| {
        cx.waker().wake_by_ref();
        Poll::<()>::Pending
    }));
    let (delay, began, mut worst) = (Duration::from_millis(millis as u64), Instant::now(), None);
    while worst.is_none() || began.elapsed() < watch.duration {
        let start = Instant::now();
        R::sleep(delay).await;
        worst = worst.max(Some(start.elapsed().checked_sub(delay).expect("a timer was early")));
    }
    watch.settle(worst.unwrap_or_default().as_secs_f64() * 1e6);
}
