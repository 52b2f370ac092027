//! Work done elsewhere: jobs, name look-ups and child processes.

use uvrs::{Command, Loop};

use super::{Watch, count_or_stop, now_and_then, run_measured};
use crate::fixture::{LOOPBACK, occupy};

fn square(lp: &Loop, input: usize, then: impl FnOnce(&Loop) + 'static) {
    lp.queue_work(
        move || input * input,
        move |lp, output| {
            assert_eq!(output.unwrap(), input * input);
            then(lp);
        },
    );
}

pub fn work(lp: &Loop, jobs: usize, watch: Watch) {
    fn submit(lp: &Loop, input: usize, watch: Watch) {
        square(lp, input, move |lp| {
            if watch.count(1) {
                submit(lp, input + 3, watch);
            }
        });
    }
    (0..jobs).for_each(|input| submit(lp, input, watch));
    run_measured(lp, watch);
}

pub fn light_work(lp: &Loop, millis: usize, watch: Watch) {
    now_and_then(lp, millis, watch, move |lp| square(lp, 3, move |lp| count_or_stop(lp, 1, watch)));
}

pub fn lookup(lp: &Loop, lookups: usize, watch: Watch) {
    fn look_up(lp: &Loop, watch: Watch) {
        lp.dns().ipv4().lookup("localhost", 0, move |lp, addresses| {
            assert_eq!(addresses.unwrap()[0], LOOPBACK);
            if watch.count(1) {
                look_up(lp, watch);
            }
        });
    }
    (0..lookups).for_each(|_| look_up(lp, watch));
    run_measured(lp, watch);
}

pub fn spawn(lp: &Loop, mebibytes: usize, watch: Watch) {
    fn run(lp: &Loop, watch: Watch) {
        let spawned = Command::new("/bin/true").spawn(lp, move |process, status| {
            assert!(status.unwrap().success());
            if watch.count(1) {
                run(process.event_loop(), watch);
            }
        });
        spawned.unwrap();
    }
    occupy(mebibytes);
    run(lp, watch);
    run_measured(lp, watch);
}
