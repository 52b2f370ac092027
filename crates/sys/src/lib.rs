//! The operating system beneath the uvrs event loop. Programs use the `uvrs` crate instead.
//!
//! [`platform`] states what a platform must provide.

pub mod datagram;
mod error;
pub mod fs;
pub mod fs_event;
#[cfg(target_os = "linux")]
mod linux;
pub mod os;
pub mod platform;
pub mod process;
pub mod random;
mod seat;
mod time;
pub mod tty;
#[cfg(unix)]
mod unix;
pub mod wake;

pub use error::{Error, Result};
pub use platform::*;
pub use time::Time;
#[cfg(unix)]
pub use unix::*;
