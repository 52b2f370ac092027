//! The behaviour of the uvrs event loop. Programs use the `uvrs` crate instead.

#![forbid(unsafe_code)]

pub mod dns;
pub mod wtf8;
