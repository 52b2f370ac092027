//! The system's cryptographically strong random bytes.

use std::mem::MaybeUninit;

use crate::{Error, Result};

/// Fills all of `buffer`. It blocks while the machine, just after it starts, gathers entropy.
pub fn fill(buffer: &mut [u8]) -> Result<()> {
    getrandom::fill(buffer).map_err(convert)
}

/// Like [`fill`], for memory that may be uninitialised.
pub fn fill_uninit(buffer: &mut [MaybeUninit<u8>]) -> Result<()> {
    getrandom::fill_uninit(buffer).map(drop).map_err(convert)
}

fn convert(error: getrandom::Error) -> Error {
    error.raw_os_error().map_or(Error::EIO, Error::from_os)
}
