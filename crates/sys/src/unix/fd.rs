//! Descriptors.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};

use super::check;
use crate::{Error, Result};

/// The number of a descriptor.
///
/// It does not own the descriptor, because C callers keep theirs as plain integers. Whoever
/// opened it closes it, once: for a handle that is the core, and for a file its front end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fd(RawFd);

impl Fd {
    /// Names descriptor `raw`. Calls on one that is not open fail with `EBADF`.
    pub const fn from_raw(raw: RawFd) -> Fd {
        Fd(raw)
    }

    /// The number.
    pub const fn raw(self) -> RawFd {
        self.0
    }

    /// A small number that no other open descriptor shares, for use as a table index.
    pub const fn index(self) -> usize {
        (self.0 & RawFd::MAX) as usize
    }

    /// A simulator's descriptor with that [`Fd::index`]. Its number is negative, so it can never
    /// be taken for a real one, nor a real one for it.
    pub const fn simulated(index: usize) -> Fd {
        Fd(index as RawFd | RawFd::MIN)
    }

    /// The descriptor with that [`Fd::index`].
    pub const fn from_index(index: usize) -> Fd {
        Fd(index as RawFd)
    }

    /// The descriptor that a child knows by `number`.
    pub const fn numbered(number: u16) -> Fd {
        Fd(number as RawFd)
    }

    /// Names a socket that stays the caller's.
    pub fn of_socket(socket: impl AsFd) -> Fd {
        Fd(socket.as_fd().as_raw_fd())
    }

    /// Another descriptor for the same file, which is the caller's to close.
    pub fn duplicate(self) -> Result<Fd> {
        Ok(rustix::io::fcntl_dupfd_cloexec(self, 3)?.into())
    }

    /// Hands an open descriptor, which the caller owns, to the standard library.
    pub fn into_owned(self) -> OwnedFd {
        // SAFETY: the caller is the descriptor's owner, and gives it up.
        unsafe { OwnedFd::from_raw_fd(self.0) }
    }

    /// Whether this is standard input, output or error.
    pub const fn is_stdio(self) -> bool {
        matches!(self.0, 0..=2)
    }

    /// Closes the descriptor.
    pub fn close(self) -> Result<()> {
        // SAFETY: `close` touches no memory, and the caller is the descriptor's owner.
        match check(unsafe { libc::close(self.0) }) {
            // The descriptor is gone even so; a second `close` could hit another thread's file.
            Ok(_) | Err(Error::EINTR | Error::EINPROGRESS) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Switches non-blocking mode on or off.
    pub fn set_nonblocking(self, on: bool) -> Result<()> {
        Ok(rustix::io::ioctl_fionbio(self, on)?)
    }

    /// Moves a descriptor that the library keeps for itself above 2, where a program that has
    /// closed its standard streams will not write to it or replace it.
    pub fn above_stdio(fd: OwnedFd) -> Result<OwnedFd> {
        if fd.as_raw_fd() > 2 { Ok(fd) } else { Ok(rustix::io::fcntl_dupfd_cloexec(&fd, 3)?) }
    }
}

impl Error {
    /// The operation has begun and will finish later. libuv never reports it.
    pub(crate) const EINPROGRESS: Error = Error::from_code(-libc::EINPROGRESS);
    /// Something else has reaped the child. libuv has no name for it.
    pub const ECHILD: Error = Error::from_code(-libc::ECHILD);
}

impl From<OwnedFd> for Fd {
    fn from(fd: OwnedFd) -> Fd {
        Fd(fd.into_raw_fd())
    }
}

impl AsFd for Fd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // -1 cannot be borrowed and -100 means "the working directory"; this gives `EBADF`.
        let raw = if self.0 < 0 { RawFd::MAX } else { self.0 };
        // SAFETY: the number is not -1, and only reaches the kernel, which checks it.
        unsafe { BorrowedFd::borrow_raw(raw) }
    }
}
