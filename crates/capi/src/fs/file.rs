//! The operations on an open file.

use std::ffi::{c_int, c_uint};

use uvrs_sys::{Error, Result};

use super::request::{Arguments, NONE, start};
use crate::abi::*;

fn transfer(file: uv_file, bufs: *const uv_buf_t, nbufs: c_uint, off: i64) -> Result<Arguments> {
    if bufs.is_null() || nbufs == 0 {
        return Err(Error::EINVAL);
    }
    Ok(Arguments { file, bufs: bufs.cast_mut(), nbufs, off, ..NONE })
}

/// Closes a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_fs_close(
    loop_: *mut uv_loop_t,
    req: *mut uv_fs_t,
    file: uv_file,
    cb: uv_fs_cb,
) -> c_int {
    let arguments = Ok(Arguments { file, ..NONE });
    // SAFETY: libuv's contract.
    unsafe { start(loop_, req, UV_FS_CLOSE, cb, arguments) }
}

/// Reads once, at `offset` or, if that is negative, at the file's position.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_fs_read(
    loop_: *mut uv_loop_t,
    req: *mut uv_fs_t,
    file: uv_file,
    bufs: *const uv_buf_t,
    nbufs: c_uint,
    offset: i64,
    cb: uv_fs_cb,
) -> c_int {
    let arguments = transfer(file, bufs, nbufs, offset);
    // SAFETY: libuv's contract.
    unsafe { start(loop_, req, UV_FS_READ, cb, arguments) }
}

/// Writes all the buffers, at `offset` or, if that is negative, at the file's position.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_fs_write(
    loop_: *mut uv_loop_t,
    req: *mut uv_fs_t,
    file: uv_file,
    bufs: *const uv_buf_t,
    nbufs: c_uint,
    offset: i64,
    cb: uv_fs_cb,
) -> c_int {
    let arguments = transfer(file, bufs, nbufs, offset);
    // SAFETY: libuv's contract.
    unsafe { start(loop_, req, UV_FS_WRITE, cb, arguments) }
}

/// Sends up to `length` bytes of one file to another, or to a pipe or socket.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_fs_sendfile(
    loop_: *mut uv_loop_t,
    req: *mut uv_fs_t,
    out_fd: uv_file,
    in_fd: uv_file,
    in_offset: i64,
    length: usize,
    cb: uv_fs_cb,
) -> c_int {
    // A request has no fields for the second file or the length, so they take spare ones.
    let (mode, uid) = ((length as u64 >> 32) as u32, length as u32);
    let arguments = Ok(Arguments { file: out_fd, flags: in_fd, off: in_offset, mode, uid, ..NONE });
    // SAFETY: libuv's contract.
    unsafe { start(loop_, req, UV_FS_SENDFILE, cb, arguments) }
}

/// Gets an open file's status, in `statbuf`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_fs_fstat(
    loop_: *mut uv_loop_t,
    req: *mut uv_fs_t,
    file: uv_file,
    cb: uv_fs_cb,
) -> c_int {
    let arguments = Ok(Arguments { file, ..NONE });
    // SAFETY: libuv's contract.
    unsafe { start(loop_, req, UV_FS_FSTAT, cb, arguments) }
}

/// Waits until a file's contents and status are on the disk.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_fs_fsync(
    loop_: *mut uv_loop_t,
    req: *mut uv_fs_t,
    file: uv_file,
    cb: uv_fs_cb,
) -> c_int {
    let arguments = Ok(Arguments { file, ..NONE });
    // SAFETY: libuv's contract.
    unsafe { start(loop_, req, UV_FS_FSYNC, cb, arguments) }
}

/// Waits until a file's contents are on the disk.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_fs_fdatasync(
    loop_: *mut uv_loop_t,
    req: *mut uv_fs_t,
    file: uv_file,
    cb: uv_fs_cb,
) -> c_int {
    let arguments = Ok(Arguments { file, ..NONE });
    // SAFETY: libuv's contract.
    unsafe { start(loop_, req, UV_FS_FDATASYNC, cb, arguments) }
}

/// Cuts or extends a file to `offset` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_fs_ftruncate(
    loop_: *mut uv_loop_t,
    req: *mut uv_fs_t,
    file: uv_file,
    offset: i64,
    cb: uv_fs_cb,
) -> c_int {
    let arguments = Ok(Arguments { file, off: offset, ..NONE });
    // SAFETY: libuv's contract.
    unsafe { start(loop_, req, UV_FS_FTRUNCATE, cb, arguments) }
}

/// Sets an open file's permissions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_fs_fchmod(
    loop_: *mut uv_loop_t,
    req: *mut uv_fs_t,
    file: uv_file,
    mode: c_int,
    cb: uv_fs_cb,
) -> c_int {
    let arguments = Ok(Arguments { file, mode: mode as libc::mode_t, ..NONE });
    // SAFETY: libuv's contract.
    unsafe { start(loop_, req, UV_FS_FCHMOD, cb, arguments) }
}

/// Sets an open file's owner and group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_fs_fchown(
    loop_: *mut uv_loop_t,
    req: *mut uv_fs_t,
    file: uv_file,
    uid: uv_uid_t,
    gid: uv_gid_t,
    cb: uv_fs_cb,
) -> c_int {
    let arguments = Ok(Arguments { file, uid, gid, ..NONE });
    // SAFETY: libuv's contract.
    unsafe { start(loop_, req, UV_FS_FCHOWN, cb, arguments) }
}

/// Sets when an open file was last read and last changed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_fs_futime(
    loop_: *mut uv_loop_t,
    req: *mut uv_fs_t,
    file: uv_file,
    atime: f64,
    mtime: f64,
    cb: uv_fs_cb,
) -> c_int {
    let arguments = Ok(Arguments { file, atime, mtime, ..NONE });
    // SAFETY: libuv's contract.
    unsafe { start(loop_, req, UV_FS_FUTIME, cb, arguments) }
}
