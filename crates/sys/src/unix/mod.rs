//! The Unix platforms.

mod address;
pub mod dns;
mod fd;
pub(crate) mod fs;
mod lifecycle;
mod native;
pub(crate) mod os;
pub mod pipe;
mod poller;
pub(crate) mod process;
mod sigmask;
pub mod signal;
pub mod sockaddr;
mod socket;
mod stream;
pub(crate) mod tty;
pub(crate) mod udp;

pub use address::Address;
pub use fd::Fd;
pub use lifecycle::{PerProcess, at_exit, fork_generation};
pub use native::{Native, Unix};
pub use poller::Poller;
pub use sigmask::{keeping_errno, without_sigpipe};

use crate::{Error, Result};

/// Repeats a system call for as long as a signal interrupts it.
pub fn retry<T, E: Into<Error>>(mut call: impl FnMut() -> Result<T, E>) -> Result<T> {
    loop {
        match call().map_err(Into::into) {
            Err(Error::EINTR) => {}
            result => return result,
        }
    }
}

/// Turns libc's "-1 and `errno`" into a result.
pub fn check<T: PartialEq + From<i8>>(value: T) -> Result<T> {
    if value == T::from(-1) { Err(Error::last()) } else { Ok(value) }
}
