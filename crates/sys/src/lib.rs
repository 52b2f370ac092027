//! The operating system beneath the uvrs event loop. Programs use the `uvrs` crate instead.
//!
//! [`platform`] states what a platform must provide.

pub mod datagram;
pub mod diagnostics;
mod error;
#[cfg(target_os = "freebsd")]
mod freebsd;
pub mod fs;
pub mod fs_event;
#[cfg(target_os = "illumos")]
mod illumos;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
pub mod os;
pub mod platform;
#[cfg(all(unix, any(test, not(target_os = "linux"))))]
mod posix;
pub mod process;
pub mod processor;
#[cfg(all(unix, any(feature = "stand-ins", not(target_os = "linux"))))]
pub mod queue;
pub mod random;
#[cfg(unix)]
mod seat;
mod time;
pub mod tty;
#[cfg(unix)]
mod unix;
pub mod wake;
#[cfg(windows)]
mod windows;

/// The standard library's type for a socket of any kind.
#[cfg(unix)]
pub type OwnedSocket = std::os::fd::OwnedFd;
#[cfg(windows)]
pub use std::os::windows::io::OwnedSocket;

pub use error::{Error, Result};
pub use platform::*;
pub use time::Time;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
