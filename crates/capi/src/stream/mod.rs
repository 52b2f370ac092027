//! `uv_stream_t`: what TCP, pipe and terminal handles share.

mod pipe;
mod tcp;
mod tty;
mod write;

use std::ffi::c_int;

use uvrs_core::View;
use uvrs_core::stream::Stream;
use uvrs_sys::{Address, Error, Result};

pub(crate) use self::pipe::forget_name;
pub(crate) use self::write::Write;
use crate::abi::*;
use crate::buffers;
use crate::diagnostics::note_request;
use crate::frontend::C;
use crate::handle::{self, Handle};
use crate::status::{attempt, status};
use crate::work::init_request;

/// Runs `call` on a stream's state in the core. A stream that has closed gives `closed`.
#[inline]
pub(crate) unsafe fn with_stream<H, T>(
    stream: *const H,
    closed: Error,
    call: impl FnOnce(&mut View<'_, C, Stream<C>>) -> Result<T>,
) -> Result<T> {
    // SAFETY: the caller vouches for a handle.
    let handle = unsafe { Handle::of(stream) };
    handle.with(|core, key| Ok(call(&mut core.stream(key)?))).unwrap_or(Err(closed))
}

pub(crate) unsafe fn connection(handle: Handle, result: Result<()>) {
    let server = handle.as_ptr::<uv_stream_t>();
    // SAFETY: the caller vouches for an open stream.
    unsafe { (*server).connection_cb.into_iter().for_each(|it| it(server, status(result))) };
}

#[inline]
pub(crate) unsafe fn readable(handle: Handle) {
    let stream = handle.as_ptr::<uv_stream_t>();
    // SAFETY: the caller vouches for an open stream, which stays in place if a callback closes it.
    unsafe {
        // Taken first, so that the buffer goes back even if `alloc_cb` stops the reading.
        let Some(read_cb) = (*stream).read_cb else { return };
        let (buf, bytes) = buffers::borrow(handle, (*stream).alloc_cb);
        let count = match bytes.and_then(|it| with_stream(stream, Error::EAGAIN, |s| s.read(it))) {
            Ok(count) => count as isize,
            Err(Error::EAGAIN) => 0,
            Err(error) => error.code() as isize,
        };
        read_cb(stream, count, &buf);
    }
}

pub(crate) unsafe fn connected(request: *mut uv_connect_t, outcome: Result<()>) {
    // SAFETY: the caller vouches for the request, whose stream closes only after this.
    unsafe {
        (*(*request).handle).connect_req = std::ptr::null_mut();
        (*request).cb.into_iter().for_each(|it| it(request, status(outcome)));
    }
}

pub(crate) unsafe fn shut_down(request: *mut uv_shutdown_t, outcome: Result<()>) {
    // SAFETY: the caller vouches for the request.
    unsafe { (*request).cb.into_iter().for_each(|it| it(request, status(outcome))) };
}

unsafe fn connect(
    req: *mut uv_connect_t,
    stream: *mut uv_stream_t,
    address: Result<&Address>,
    cb: uv_connect_cb,
) -> Result<()> {
    // SAFETY: the caller vouches for both. The request is filled in only once it is accepted,
    // since it may be the one that is already under way.
    unsafe {
        with_stream(stream, Error::EINVAL, |stream| Ok(stream.connect(address, req)?))?;
        init_request(req, UV_CONNECT);
        ((*req).handle, (*req).cb, (*stream).connect_req) = (stream, cb, req);
        note_request((*stream).loop_, req);
    }
    Ok(())
}

/// Starts taking connections, and calls `cb` for each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_listen(
    stream: *mut uv_stream_t,
    backlog: c_int,
    cb: uv_connection_cb,
) -> c_int {
    // SAFETY: libuv's contract.
    attempt(|| unsafe {
        with_stream(stream, Error::EINVAL, |stream| stream.listen(backlog))?;
        (*stream).connection_cb = cb;
        Ok(())
    })
}

/// Gives `client` the connection, or the passed handle, that waits in `server`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_accept(server: *mut uv_stream_t, client: *mut uv_stream_t) -> c_int {
    // SAFETY: libuv's contract.
    attempt(|| unsafe {
        if (*server).loop_ != (*client).loop_ {
            return Err(Error::EINVAL);
        }
        Handle::of(server).with(|core, key| core.accept(key, Handle::of(client).key()))
    })
}

/// Starts reading: `alloc_cb` lends each buffer, and `read_cb` gets it back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_read_start(
    stream: *mut uv_stream_t,
    alloc_cb: uv_alloc_cb,
    read_cb: uv_read_cb,
) -> c_int {
    // SAFETY: libuv's contract.
    attempt(|| unsafe {
        if stream.is_null() || alloc_cb.is_none() || read_cb.is_none() {
            return Err(Error::EINVAL);
        }
        // uvloop sets this flag itself, to hear when the reader of a pipe goes away.
        let readable = Handle::of(stream).has(handle::READABLE);
        with_stream(stream, Error::EINVAL, |stream| {
            stream.set_readable(readable);
            stream.start_reading()
        })?;
        ((*stream).alloc_cb, (*stream).read_cb) = (alloc_cb, read_cb);
        Ok(())
    })
}

/// Stops reading. It never fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_read_stop(stream: *mut uv_stream_t) -> c_int {
    // SAFETY: libuv's contract.
    unsafe {
        let _ =
            Handle::of(stream).with(|core, key| core.stream(key).map(|mut it| it.stop_reading()));
        ((*stream).alloc_cb, (*stream).read_cb) = (None, None);
    }
    0
}

/// Ends the sending side once everything queued has been written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_shutdown(
    req: *mut uv_shutdown_t,
    handle: *mut uv_stream_t,
    cb: uv_shutdown_cb,
) -> c_int {
    // SAFETY: libuv's contract.
    attempt(|| unsafe {
        with_stream(handle, Error::ENOTCONN, |stream| Ok(stream.shutdown(req)?))?;
        init_request(req, UV_SHUTDOWN);
        ((*req).handle, (*req).cb) = (handle, cb);
        note_request((*handle).loop_, req);
        Ok(())
    })
}

/// Whether a stream can be read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_is_readable(handle: *const uv_stream_t) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { Handle::of(handle) }.has(handle::READABLE).into()
}

/// Whether a stream can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_is_writable(handle: *const uv_stream_t) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { Handle::of(handle) }.has(handle::WRITABLE).into()
}

/// Sets whether writes finish before they return. Their callbacks still come later.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_stream_set_blocking(
    handle: *mut uv_stream_t,
    blocking: c_int,
) -> c_int {
    // SAFETY: libuv's contract.
    status(unsafe { with_stream(handle, Error::EBADF, |it| it.set_blocking(blocking != 0)) })
}

/// How many bytes wait to be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_stream_get_write_queue_size(stream: *const uv_stream_t) -> usize {
    // SAFETY: libuv's contract.
    unsafe { (*stream).write_queue_size }
}
