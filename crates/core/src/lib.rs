//! The behaviour of the uvrs event loop. Programs use the `uvrs` crate instead.
//!
//! The core never calls user code. A front end takes one [`Event`] at a time from
//! [`Core::next`], and dispatches it with no borrow held, so a callback can do anything to the
//! loop, running it again included.

#![forbid(unsafe_code)]

mod context;
pub mod diagnostics;
pub mod dns;
mod event;
mod event_loop;
mod frontend;
pub mod fs;
pub mod fs_event;
pub mod fs_poll;
mod handle;
pub mod hook;
pub mod metrics;
pub mod poll;
pub mod pool;
pub mod process;
pub mod random;
pub mod signal;
mod spin;
pub mod stream;
pub mod timer;
mod turn;
pub mod udp;
mod wait;
pub mod wake;
mod watch;
pub mod wtf8;

pub use event::{Event, Notice, Refused};
pub use event_loop::Core;
pub use frontend::{Change, Frontend, LazyQueue, Queue};
pub use handle::{Key, Status, View};
pub use turn::{Phase, RunMode, Turn};
