//! The event queues of the Unixes other than Linux.
//!
//! Each reaches its kernel through a narrow trait. With the `stand-ins` feature they are built on
//! Linux too, where tests put an imitation behind that trait.

mod bell;
#[cfg(not(target_os = "illumos"))]
pub mod kqueue;
#[cfg(any(target_os = "illumos", target_os = "linux"))]
pub mod ports;
mod relist;

use std::time::Duration;

use crate::fs::{self, FileType};
use crate::{Error, Fd, Result};

/// The most events that one call fetches.
pub const BATCH: usize = 256;

/// The longest single wait. macOS refuses very long ones.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// Fails with `EPERM` for a kind of file that is always ready.
fn ensure_waitable(fd: Fd) -> Result<()> {
    match fs::fstat(fd)?.file_type() {
        FileType::File | FileType::Dir => Err(Error::EPERM),
        _ => Ok(()),
    }
}

/// The place of `fd` in a table, which grows to hold it.
fn slot_of<T: Clone + Default>(table: &mut Vec<T>, fd: Fd) -> &mut T {
    if table.len() <= fd.index() {
        table.resize(fd.index() + 1, T::default());
    }
    &mut table[fd.index()]
}
