//! Lists of `uv_buf_t`, and the buffer that `alloc_cb` lends.

use std::ffi::c_uint;
use std::{ptr, slice};

use uvrs_sys::{Error, Result};

use crate::abi::*;
use crate::alloc;
use crate::handle::Handle;

/// The size that `alloc_cb` is asked for.
const SUGGESTED_SIZE: usize = 64 << 10;

/// The most buffers in one request. A larger count is a negative number gone wrong.
const MAX_COUNT: c_uint = 1 << 20;

/// The caller's list of `count` buffers, of which there must be one.
#[inline]
pub(crate) unsafe fn list<'a>(bufs: *const uv_buf_t, count: c_uint) -> Result<&'a [uv_buf_t]> {
    if bufs.is_null() || !(1..=MAX_COUNT).contains(&count) {
        return Err(Error::EINVAL);
    }
    // SAFETY: the caller vouches for that many.
    Ok(unsafe { slice::from_raw_parts(bufs, count as usize) })
}

/// The total length of some buffers, or `EFAULT` if one cannot be memory.
#[inline]
pub(crate) fn total(bufs: &[uv_buf_t]) -> Result<usize> {
    bufs.iter().try_fold(0usize, |sum, buf| {
        let sum = sum.checked_add(buf.len).filter(|&sum| isize::try_from(sum).is_ok());
        sum.filter(|_| buf.len == 0 || !buf.base.is_null()).ok_or(Error::EFAULT)
    })
}

/// The bytes of each buffer. The list must have passed [`total`].
#[inline]
pub(crate) unsafe fn slices(bufs: &[uv_buf_t]) -> impl Iterator<Item = &[u8]> + Clone {
    // SAFETY: the caller vouches for the bytes, and a buffer that has any is not null.
    let bytes = |buf: &uv_buf_t| unsafe { slice::from_raw_parts(buf.base.cast(), buf.len) };
    bufs.iter().filter(|buf| buf.len > 0).map(bytes)
}

/// Copies a list for a request to keep: into the request's own `small` array if it fits.
#[inline]
pub(crate) unsafe fn keep(bufs: &[uv_buf_t], small: *mut [uv_buf_t; 4]) -> Result<*mut uv_buf_t> {
    let room: *mut uv_buf_t =
        if bufs.len() > 4 { alloc::array(bufs.len())?.as_ptr() } else { small.cast() };
    // SAFETY: either place has room for the list.
    unsafe { room.copy_from(bufs.as_ptr(), bufs.len()) };
    Ok(room)
}

/// Frees a list from [`keep`], and clears the pointer to it.
#[inline]
pub(crate) unsafe fn release(kept: *mut *mut uv_buf_t, small: *mut [uv_buf_t; 4]) {
    // SAFETY: the caller vouches for the pointer, which is null or from `keep`.
    unsafe {
        let list = kept.replace(ptr::null_mut());
        if list != small.cast() {
            alloc::free(list);
        }
    }
}

/// Asks `alloc_cb` for a buffer. Gives it as C has it, and its bytes, or `ENOBUFS` for none.
#[inline]
pub(crate) unsafe fn borrow<'a>(
    handle: Handle,
    alloc_cb: uv_alloc_cb,
) -> (uv_buf_t, Result<&'a mut [u8]>) {
    let mut buf = uv_buf_t { base: ptr::null_mut(), len: 0 };
    if let Some(callback) = alloc_cb {
        // SAFETY: the caller vouches for the callback, and holds no core.
        unsafe { callback(handle.as_ptr(), SUGGESTED_SIZE, &mut buf) };
    }
    if buf.base.is_null() || buf.len == 0 {
        return (buf, Err(Error::ENOBUFS));
    }
    // SAFETY: by libuv's contract the bytes are ours until the read callback. They are only
    // written, by the kernel.
    let bytes = unsafe { slice::from_raw_parts_mut(buf.base.cast(), buf.len.min(isize::MAX as _)) };
    (buf, Ok(bytes))
}
