//! The record of a run.

use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

/// A digest of each call, its time and its result.
#[derive(Default)]
pub(crate) struct Trace(DefaultHasher);

impl Trace {
    pub fn note(&mut self, log: bool, at: Duration, call: &str, detail: impl Hash + Debug) {
        if log {
            eprintln!("{:>12.6} {call} {detail:?}", at.as_secs_f64());
        }
        (at, call, detail).hash(&mut self.0);
    }

    pub fn digest(&self) -> u64 {
        self.0.finish()
    }
}
