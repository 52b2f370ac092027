//! The runtime itself: a turn, a whole life, and waking one from another.

use std::future::pending;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tokio::sync::Notify;

use crate::runtime::Runtime;
use crate::stopwatch::Stopwatch;

pub async fn turn<R: Runtime>(listeners: usize, watch: &Stopwatch) {
    let listen_in_vain = async || {
        R::accept(&R::listen().await.0).await;
        panic!("nobody connects");
    };
    let _tasks: Vec<_> = (0..listeners).map(|_| R::spawn(listen_in_vain())).collect();
    watch.repeat(1, async || R::yield_now().await).await;
}

pub fn create<R: Runtime>(watch: &Stopwatch) {
    watch.start();
    R::block_on(R::yield_now());
    while watch.count(1) {
        R::block_on(R::yield_now());
    }
}

/// Runs `future` beside tasks that are never woken, `count` in all.
fn among<R: Runtime>(count: usize, future: impl Future<Output = ()>) {
    R::block_on(async {
        let quiet = (1..count).map(|_| R::spawn(pending::<()>()));
        let _tasks: Vec<_> = quiet.collect();
        // Once this has run, so have those before it.
        R::spawn(async {}).await.unwrap();
        future.await;
    });
}

/// `Notify` works on any runtime, and merges sends as an async handle does.
pub fn ping_pong<R: Runtime>(tasks: usize, watch: &Stopwatch) {
    let (ping, pong, finished) = (Notify::new(), Notify::new(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            among::<R>(tasks, async {
                while !finished.load(Relaxed) {
                    pong.notify_one();
                    ping.notified().await;
                }
            });
        });
        among::<R>(tasks, async {
            pong.notified().await;
            let round_trip = async || {
                ping.notify_one();
                pong.notified().await;
            };
            watch.repeat(1, round_trip).await;
            finished.store(true, Relaxed);
            ping.notify_one();
        });
    });
}
