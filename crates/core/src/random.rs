//! Requests for random bytes.

use uvrs_sys::{Error, Result, random};

/// The most bytes that one request may ask for.
const LONGEST: usize = i32::MAX as usize;
/// The kernel makes this many bytes in less time than it takes to wake a thread.
const LONGEST_INSTANT: usize = 1024;

/// Fails with `E2BIG` for a request of 2 GiB or more.
pub fn check_length(length: usize) -> Result<()> {
    if length > LONGEST { Err(Error::E2BIG) } else { Ok(()) }
}

/// Whether the request is short and cannot block, so that it needs no thread.
pub fn is_instant(length: usize) -> bool {
    length <= LONGEST_INSTANT && random::is_seeded()
}
