//! A simulated operating system for the uvrs event loop. Programs use `uvrs::sim` instead.
//!
//! A [`Machine`] stands behind [`uvrs_sys::Os`], with a virtual clock, a network in memory and a
//! pool without threads. Every choice that it makes comes from one seed, and nothing in it reads a
//! real clock or iterates in an order that could differ between runs.
//!
//! It is stricter than a kernel. A loop that uses a descriptor after closing it, closes one that is
//! still registered, or takes back a write that is in flight, fails the run.

#![forbid(unsafe_code)]

mod agenda;
mod connect;
mod datagram;
mod fault;
mod kernel;
mod machine;
mod names;
mod os;
mod poller;
mod pool;
mod socket;
mod stream;
mod trace;

pub use fault::{Fault, Mode, Settings};
pub use machine::{Halt, Machine};
pub use pool::{Job, Lane};
