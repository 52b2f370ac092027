//! Time-outs that are put off again and again, and timers that fire.

use std::cell::Cell;

use uvrs::{Hook, Loop, Timer};

use super::{Watch, advance, count_or_stop, counter, run_measured};
use crate::fixture::{Dice, RESTARTS_PER_TURN};

pub fn restart(lp: &Loop, count: usize, watch: Watch) {
    let mut dice = Dice::default();
    let never_due = |_: &Timer| panic!("no time-out expires");
    let timers: Vec<_> = (0..count).map(|_| Timer::new(lp, never_due)).collect();
    timers.iter().for_each(|timer| timer.start_from_cached_time(dice.long_delay(watch.duration)));
    Hook::idle(lp, move |idle| {
        let lp = idle.event_loop();
        for restart in 0..RESTARTS_PER_TURN {
            let (timer, delay) = (&timers[dice.below(count)], dice.long_delay(watch.duration));
            timer.start_from_cached_time(delay);
            assert!(restart > 0 || timer.deadline() >= Some(lp.now() + delay));
        }
        count_or_stop(lp, RESTARTS_PER_TURN, watch);
    });
    run_measured(lp, watch);
}

pub fn fire(lp: &Loop, count: usize, watch: Watch) {
    let (mut dice, fired) = (Dice::default(), counter());
    let began = &*Box::leak(Box::new(Cell::new(lp.now())));
    let timer = |_| {
        let delay = dice.short_delay();
        let on_due = move |timer: &Timer| {
            let checked = advance(fired, 1).is_multiple_of(256);
            assert!(!checked || timer.event_loop().now() >= began.get() + delay);
        };
        (Timer::new(lp, on_due), delay)
    };
    let timers: Vec<_> = (0..count).map(timer).collect();
    watch.start();
    loop {
        began.set(lp.now());
        timers.iter().for_each(|(timer, delay)| timer.start_from_cached_time(*delay));
        lp.run();
        assert_eq!(fired.take(), count);
        if !watch.count(count as u64) {
            break;
        }
    }
}
