//! Watching files for changes: by the kernel's events, or by looking at intervals.

mod awaited;
mod event;
mod poll;

pub use awaited::{watch, watch_recursive, watch_stat};
pub use event::{FsEvent, FsWatcher};
pub use poll::{FsPoll, StatChange};
