//! The operating system beneath the uvrs event loop. Programs use the `uvrs` crate instead.
//!
//! [`platform`] states what a platform must provide.

mod error;
pub mod fs;
#[cfg(target_os = "linux")]
mod linux;
pub mod os;
pub mod random;
#[cfg(unix)]
mod unix;

pub use error::{Error, Result};
#[cfg(unix)]
pub use unix::*;
