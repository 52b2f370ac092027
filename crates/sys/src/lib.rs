//! The operating system beneath the uvrs event loop. Programs use the `uvrs` crate instead.
//!
//! [`platform`] states what a platform must provide.

mod error;
#[cfg(unix)]
mod unix;

pub use error::{Error, Result};
#[cfg(unix)]
pub use unix::*;
