//! The stopwatch, and the line that reports what it saw.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

#[derive(Clone, Copy)]
struct Reading {
    operations: u64,
    time: Instant,
    cpu: Duration,
}

#[derive(Clone, Copy)]
enum Stage {
    SettingUp,
    WarmingUp(Reading),
    Measuring(Reading),
    Measured(Reading, Reading),
    /// The result of a workload that is not a rate.
    Settled(f64),
}

/// Only one thread counts. This is `Sync` because some workloads start it on another.
pub struct Stopwatch {
    /// How long to measure for, after a fifth of that to warm up.
    pub duration: Duration,
    operations: AtomicU64,
    next_look: AtomicU64,
    stage: Mutex<Stage>,
}

fn bytes_in(path: &str, field: &str) -> u64 {
    let status = std::fs::read_to_string(path).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024
}

/// The process's peak resident size.
pub fn peak_bytes() -> u64 {
    bytes_in("/proc/self/status", "VmHWM:")
}

/// The process's resident memory that no file backs.
pub fn anonymous_bytes() -> f64 {
    bytes_in("/proc/self/smaps_rollup", "Anonymous:") as f64
}

impl Stopwatch {
    pub fn new(duration: Duration) -> Stopwatch {
        let (operations, next_look) = Default::default();
        Stopwatch { duration, operations, next_look, stage: Mutex::new(Stage::SettingUp) }
    }

    fn read(&self) -> Reading {
        let cpu = clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap();
        Reading { operations: self.operations.load(Relaxed), time: Instant::now(), cpu }
    }

    pub fn start(&self) {
        *self.stage.lock().unwrap() = Stage::WarmingUp(self.read());
    }

    /// Notes finished operations, and tells whether to go on.
    #[inline]
    pub fn count(&self, finished: u64) -> bool {
        let operations = self.operations.load(Relaxed) + finished;
        self.operations.store(operations, Relaxed);
        operations < self.next_look.load(Relaxed) || self.look(operations)
    }

    #[cold]
    fn look(&self, operations: u64) -> bool {
        let mut stage = self.stage.lock().unwrap();
        *stage = match *stage {
            Stage::WarmingUp(first) if first.time.elapsed() >= self.duration / 5 => {
                Stage::Measuring(self.read())
            }
            Stage::Measuring(first) if first.time.elapsed() >= self.duration => {
                Stage::Measured(first, self.read())
            }
            same => same,
        };
        let going = !matches!(*stage, Stage::Measured(..));
        // Reading the clock costs as much as the fastest operations, so it is done ever more rarely.
        self.next_look.store(if going { operations + operations / 64 } else { 0 }, Relaxed);
        going
    }

    /// Measures `step`, which does that many operations, over and over.
    pub async fn repeat(&self, operations: usize, mut step: impl AsyncFnMut()) {
        self.start();
        loop {
            step().await;
            if !self.count(operations as u64) {
                break;
            }
        }
    }

    pub fn settle(&self, amount: f64) {
        *self.stage.lock().unwrap() = Stage::Settled(amount);
    }

    pub fn report(&self) -> serde_json::Value {
        let now = self.read();
        let (first, last, amount) = match *self.stage.lock().unwrap() {
            Stage::Measured(first, last) => (first, last, 0.0),
            Stage::Settled(amount) => (now, now, amount),
            _ => panic!("the workload ended before its measurement"),
        };
        serde_json::json!({
            "operations": last.operations - first.operations,
            "seconds": (last.time - first.time).as_secs_f64(),
            "cpu_seconds": (last.cpu - first.cpu).as_secs_f64(),
            "peak_bytes": peak_bytes(),
            "amount": amount,
        })
    }
}
