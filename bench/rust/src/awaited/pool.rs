//! Work done elsewhere: jobs, name look-ups and child processes.

use std::hint::black_box;

use super::{in_flight, now_and_then};
use crate::fixture::{LOOPBACK, occupy};
use crate::runtime::Runtime;
use crate::stopwatch::Stopwatch;

async fn square<R: Runtime>(input: usize) {
    assert_eq!(R::spawn_blocking(move || input * input).await, input * input);
}

pub async fn work<R: Runtime>(jobs: usize, watch: &'static Stopwatch) {
    in_flight::<R, _>(0..jobs, watch, square::<R>).await;
}

pub async fn light_work<R: Runtime>(millis: usize, watch: &Stopwatch) {
    now_and_then::<R>(millis, watch, async || square::<R>(black_box(3)).await).await;
}

pub async fn lookup<R: Runtime>(lookups: usize, watch: &'static Stopwatch) {
    let look_up = async |_| assert!(R::lookup("localhost").await.contains(&LOOPBACK));
    in_flight::<R, _>(0..lookups, watch, look_up).await;
}

pub async fn spawn<R: Runtime>(mebibytes: usize, watch: &Stopwatch) {
    occupy(mebibytes);
    watch.repeat(1, async || assert!(R::run("/bin/true").await.success())).await;
}
