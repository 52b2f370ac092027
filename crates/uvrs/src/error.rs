//! Errors that say what was being done, and to what.

use std::fmt::{self, Display};
use std::io;

/// One of libuv's error codes, which are the same on every platform.
pub use uvrs_sys::Error as Code;

/// Reads libuv's error code from an [`io::Error`], for when [`io::ErrorKind`] is too coarse. An error
/// of uvrs's names its operation, which leaves no room for a [`raw_os_error`](io::Error::raw_os_error).
///
/// ```
/// use uvrs::{Code, ErrorExt};
///
/// let error = std::fs::File::open("no such file").unwrap_err();
/// assert_eq!(error.code(), Some(Code::ENOENT));
/// ```
pub trait ErrorExt {
    /// The code, if the error came from uvrs or from the operating system.
    fn code(&self) -> Option<Code>;
}

impl ErrorExt for io::Error {
    fn code(&self) -> Option<Code> {
        let failure = self.get_ref().and_then(|inner| inner.downcast_ref::<Failure>());
        failure.map(|failure| failure.code).or_else(|| self.raw_os_error().map(Code::from_os))
    }
}

struct Failure {
    code: Code,
    operation: String,
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.operation, self.code)
    }
}

/// This is what `unwrap` prints, and a `main` that returns the error.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}

/// The error for `operation`, which names its path or address if it has one.
#[cold]
pub(crate) fn failure(code: Code, operation: impl Display) -> io::Error {
    io::Error::new(code.kind(), Failure { code, operation: operation.to_string() })
}

/// Names the operation behind a result's error.
pub(crate) trait During<T> {
    /// Takes text, or `format_args!`, which is only formatted on failure.
    fn during(self, operation: impl Display) -> io::Result<T>;
}

impl<T> During<T> for Result<T, Code> {
    fn during(self, operation: impl Display) -> io::Result<T> {
        self.map_err(|code| failure(code, operation))
    }
}
