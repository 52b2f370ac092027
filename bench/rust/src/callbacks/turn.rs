//! The loop itself: a turn, a whole life, and waking one from another.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use uvrs::{Async, AsyncSender, Hook, Loop, TcpListener};

use super::{Watch, count_or_stop, run_measured};
use crate::fixture::LOOPBACK;

pub fn turn(lp: &Loop, listeners: usize, watch: Watch) {
    for _ in 0..listeners {
        TcpListener::bind(lp, LOOPBACK).unwrap().start(|_, _| panic!("nobody connects")).unwrap();
    }
    Hook::idle(lp, move |idle| count_or_stop(idle.event_loop(), 1, watch));
    run_measured(lp, watch);
}

pub fn create(timers: usize, watch: Watch) {
    watch.start();
    loop {
        let lp = Loop::new().unwrap();
        (0..timers).for_each(|_| _ = lp.set_timeout(Duration::ZERO, |_| {}));
        lp.run();
        if !watch.count(1) {
            break;
        }
    }
}

pub fn ping_pong(lp: &Loop, handles: usize, watch: Watch) {
    static PING: OnceLock<AsyncSender> = OnceLock::new();
    static FINISHED: AtomicBool = AtomicBool::new(false);
    let add_quiet_handles = move |lp: &Loop| {
        (1..handles).for_each(|_| _ = Async::new(lp, |_| panic!("a quiet handle is quiet")));
    };
    let on_pong = move |pong: &Async| {
        if !watch.count(1) {
            FINISHED.store(true, Relaxed);
            pong.event_loop().stop();
        }
        assert!(PING.wait().send());
    };
    let pong = Async::new(lp, on_pong).sender();
    add_quiet_handles(lp);
    let other = std::thread::spawn(move || {
        let (lp, first) = (Loop::new().unwrap(), pong.clone());
        let ping = Async::new(&lp, move |ping| match FINISHED.load(Relaxed) {
            true => ping.event_loop().stop(),
            false => assert!(pong.send()),
        });
        PING.set(ping.sender()).unwrap();
        add_quiet_handles(&lp);
        watch.start();
        assert!(first.send());
        lp.run();
    });
    lp.run();
    other.join().unwrap();
}
