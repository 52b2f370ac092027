//! Text in the form that Windows takes and gives: UTF-16 that ends with a NUL.

use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::{OsStrExt, OsStringExt};

use crate::{Error, Result};

/// `text` with a NUL after it, or `EINVAL` if it has one of its own.
pub fn encode(text: impl AsRef<OsStr>) -> Result<Vec<u16>> {
    let text = text.as_ref();
    if text.as_encoded_bytes().contains(&0) {
        return Err(Error::EINVAL);
    }
    Ok(text.encode_wide().chain([0]).collect())
}

/// The text before the first NUL.
pub fn decode(units: &[u16]) -> OsString {
    OsString::from_wide(units.split(|&unit| unit == 0).next().unwrap_or_default())
}
