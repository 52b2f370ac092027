//! Watching files for changes: by the kernel's events, or by looking at intervals.

mod event;
mod poll;

pub use event::{FsEvent, FsWatcher};
pub use poll::{FsPoll, StatChange};
