//! Text on its way in from C, and out into the caller's buffer.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use uvrs_sys::{Error, Result};

/// The string at `text`, or `EINVAL` for null.
pub(crate) unsafe fn borrow<'a>(text: *const c_char) -> Result<&'a CStr> {
    if text.is_null() {
        return Err(Error::EINVAL);
    }
    // SAFETY: the caller vouches for a NUL-terminated string that lasts for `'a`.
    Ok(unsafe { CStr::from_ptr(text) })
}

/// The string at `text`, unless that is null.
pub(crate) unsafe fn os_str<'a>(text: *const c_char) -> Option<&'a OsStr> {
    // SAFETY: the caller's promise is that of `borrow`.
    Some(OsStr::from_bytes(unsafe { borrow(text) }.ok()?.to_bytes()))
}

/// The path at `text`, or `EFAULT` for null, as a system call gives.
pub(crate) unsafe fn path<'a>(text: *const c_char) -> Result<&'a Path> {
    // SAFETY: the caller's promise is that of `borrow`.
    unsafe { os_str(text) }.map(Path::new).ok_or(Error::EFAULT)
}

/// The strings of an array that ends with a null, unless the array is null.
pub(crate) unsafe fn list<'a>(array: *const *mut c_char) -> Option<Vec<&'a OsStr>> {
    // SAFETY: the caller vouches for the array and its strings.
    let string = |index| unsafe { os_str(*array.add(index)) };
    (!array.is_null()).then(|| (0..).map_while(string).collect())
}

/// Writes as much of `text` as fits in `size` bytes with a NUL after it, and returns how much.
pub(crate) unsafe fn copy_truncated(text: &[u8], buffer: *mut c_char, size: usize) -> usize {
    let Some(room) = size.checked_sub(1) else { return 0 };
    let length = text.len().min(room);
    // SAFETY: the caller vouches for `size` bytes at `buffer`, and `length` is less than that.
    unsafe {
        buffer.cast::<u8>().copy_from(text.as_ptr(), length);
        buffer.add(length).write(0);
    }
    length
}

/// Writes as much of `text` as fits in a C array with a NUL after it.
pub(crate) unsafe fn fill_array<const N: usize>(array: *mut [c_char; N], text: &[u8]) {
    // SAFETY: the caller vouches for the array.
    unsafe { copy_truncated(text, array.cast(), N) };
}

/// A buffer of the caller's whose size is passed by pointer: the room in, the length out.
pub(crate) struct TextOut<'a> {
    buffer: *mut c_char,
    size: &'a mut usize,
}

impl TextOut<'_> {
    /// Fails with `EINVAL` for a null pointer or a size of zero. Otherwise `buffer` must have
    /// room for `*size` bytes.
    pub(crate) unsafe fn new(buffer: *mut c_char, size: *mut usize) -> Result<Self> {
        // SAFETY: the caller vouches for `size` unless it is null.
        match unsafe { size.as_mut() } {
            Some(size) if *size > 0 && !buffer.is_null() => Ok(TextOut { buffer, size }),
            _ => Err(Error::EINVAL),
        }
    }

    /// Writes `text` and a NUL, and sets the size to the text's length. If they don't fit, it
    /// writes nothing, sets the size to the room needed, NUL included, and fails with `ENOBUFS`.
    pub(crate) fn fill(self, text: &[u8]) -> Result<()> {
        if text.len() >= *self.size {
            *self.size = text.len() + 1;
            return Err(Error::ENOBUFS);
        }
        self.fill_truncated(text);
        Ok(())
    }

    /// Writes as much of `text` as fits with a NUL, and sets the size to that length.
    pub(crate) fn fill_truncated(self, text: &[u8]) {
        // SAFETY: `new`'s caller vouched for this much room.
        *self.size = unsafe { copy_truncated(text, self.buffer, *self.size) };
    }
}
