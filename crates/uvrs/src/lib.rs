//! libuv's event loop in safe Rust.

#![forbid(unsafe_code)]

mod error;

pub use error::{Code, ErrorExt};
