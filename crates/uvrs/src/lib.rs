//! libuv's event loop in safe Rust.

#![forbid(unsafe_code)]

mod error;
pub mod os;

pub use error::{Code, ErrorExt};
