//! The system's cryptographically strong random bytes.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

static SEEDED: AtomicBool = AtomicBool::new(false);

/// Fills all of `buffer`. It blocks while the machine, just after it starts, gathers entropy.
pub fn fill(buffer: &mut [u8]) -> Result<()> {
    conclude(buffer.len(), getrandom::fill(buffer))
}

/// Like [`fill`], for memory that may be uninitialised.
pub fn fill_uninit(buffer: &mut [MaybeUninit<u8>]) -> Result<()> {
    conclude(buffer.len(), getrandom::fill_uninit(buffer).map(drop))
}

/// Whether the system has given this process a random byte, after which it never blocks again.
pub fn is_seeded() -> bool {
    SEEDED.load(Ordering::Relaxed)
}

fn conclude(length: usize, result: Result<(), getrandom::Error>) -> Result<()> {
    result.map_err(|error| error.raw_os_error().map_or(Error::EIO, Error::from_os))?;
    if length > 0 && !is_seeded() {
        SEEDED.store(true, Ordering::Relaxed);
    }
    Ok(())
}
