//! Where a file operation runs.
//!
//! Waking a thread of the pool, and being woken by it, takes ten times as long as looking at a
//! cached file. So a front end first offers an operation to [`Inline`], which does on the spot what
//! is known to be local, cached, regular and small. The callback comes in the next poll phase
//! either way.

mod inline;

pub use inline::Inline;

use crate::{Core, Frontend};

/// A loop's record of its file operations.
#[derive(Default)]
pub(crate) struct Files {
    /// How many have gone to the pool and are yet to be reported.
    pub in_pool: usize,
    /// The turn that `inline` is the budget of.
    turn: u64,
    inline: Inline,
}

impl<F: Frontend> Core<F> {
    /// The means to try a file operation on this thread, unless it has to go to the pool. Give one
    /// that is done to [`Core::complete`].
    #[inline]
    pub fn inline_files(&mut self) -> Option<&mut Inline> {
        // libuv starts operations in order, and programs that close a file right after asking for
        // a read depend on it, so none may overtake another. Nor would it gain: the pool is awake.
        if self.files.in_pool > 0 || self.must_queue() {
            return None;
        }
        if self.files.turn != self.meter.counts.turns {
            (self.files.turn, self.files.inline) = (self.meter.counts.turns, Inline::default());
        }
        Some(&mut self.files.inline)
    }
}
