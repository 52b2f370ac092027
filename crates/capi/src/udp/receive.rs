//! Receiving on a `uv_udp_t`.

use std::ffi::{c_int, c_uint};
use std::ptr;

use arrayvec::ArrayVec;
use uvrs_sys::datagram::{Incoming, MAX_RECEIVED, MAX_SIZE};
use uvrs_sys::{Address, Error, Result};

use super::{RECVMMSG, with_udp};
use crate::abi::*;
use crate::buffers;
use crate::handle::{Handle, uv_is_closing};
use crate::status::attempt;

/// A buffer that `alloc_cb` has lent, and the callback that gets it back.
struct Loan {
    udp: *mut uv_udp_t,
    recv_cb: uv_udp_recv_cb,
    buf: uv_buf_t,
}

impl Loan {
    #[inline]
    unsafe fn take<'a>(handle: Handle) -> (Loan, Result<&'a mut [u8]>) {
        let udp = handle.as_ptr::<uv_udp_t>();
        // SAFETY: the caller vouches for an open handle, which stays if a callback closes it.
        unsafe {
            // Read first, so that the buffer goes back even if `alloc_cb` stops the receiving.
            let recv_cb = (*udp).recv_cb;
            let (buf, bytes) = buffers::borrow(handle, (*udp).alloc_cb);
            (Loan { udp, recv_cb, buf }, bytes)
        }
    }

    /// Calls back. `address` is the bytes of a `sockaddr`, or none for null.
    #[inline]
    unsafe fn call(&self, count: isize, buf: &uv_buf_t, address: Option<&[u8]>, flags: c_uint) {
        // Programs copy as much as an address of its family could have.
        let mut storage = [0u64; size_of::<libc::sockaddr_storage>() / size_of::<u64>()];
        let place = storage.as_mut_ptr().cast::<u8>();
        // SAFETY: any address fits the storage, and the caller holds no core.
        unsafe {
            address.inspect(|bytes| place.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()));
            let addr = address.map_or(ptr::null(), |_| place.cast_const().cast());
            self.recv_cb.into_iter().for_each(|it| it(self.udp, count, buf, addr, flags));
        }
    }

    #[inline]
    unsafe fn deliver(&self, incoming: &Incoming, buf: &uv_buf_t, flags: c_uint) {
        let flags = flags | if incoming.truncated { UV_UDP_PARTIAL } else { 0 };
        // Null would mean that there is no datagram, so a sender with no name is `AF_UNSPEC`.
        let from = incoming.from.as_ref().map_or(&[][..], Address::as_bytes);
        // SAFETY: the caller holds no core.
        unsafe { self.call(incoming.length as isize, buf, Some(from), flags) };
    }

    #[inline]
    unsafe fn return_unused(&self, error: Error) {
        // SAFETY: the handle stays in place even if `alloc_cb` has closed it, which is no fault.
        let closed = || unsafe { Handle::of(self.udp) }.descriptor().is_err();
        let quiet = error == Error::EAGAIN || (error == Error::EBADF && closed());
        // SAFETY: the caller holds no core.
        unsafe { self.call(if quiet { 0 } else { error.code() as isize }, &self.buf, None, 0) };
    }

    unsafe fn fill_with_many(&self, bytes: &mut [u8]) {
        let mut batch = ArrayVec::<_, MAX_RECEIVED>::new();
        // SAFETY: the handle stays in place if a callback closes it, and each chunk is in the buffer.
        unsafe {
            if let Err(error) =
                with_udp(self.udp, |udp| udp.receive_many(bytes, |it| batch.push(it)))
            {
                return self.return_unused(error);
            }
            // As in libuv, a handle that a chunk's callback stops hears no more of the buffer.
            let wanted = || (*self.udp).recv_cb.is_some() && uv_is_closing(self.udp.cast()) == 0;
            let was_wanted = wanted();
            for (index, incoming) in batch.iter().enumerate() {
                let chunk = uv_buf_t { base: self.buf.base.add(index * MAX_SIZE), len: MAX_SIZE };
                self.deliver(incoming, &chunk, UV_UDP_MMSG_CHUNK);
                if was_wanted && !wanted() {
                    return;
                }
            }
            self.call(0, &self.buf, None, UV_UDP_MMSG_FREE);
        }
    }
}

#[inline]
pub(crate) unsafe fn datagrams(handle: Handle) {
    // SAFETY: the caller vouches for an open UDP handle, and holds no core.
    unsafe {
        let (loan, bytes) = Loan::take(handle);
        let received = match bytes {
            Ok(bytes) if handle.has(RECVMMSG) && bytes.len() >= MAX_SIZE => {
                return loan.fill_with_many(bytes);
            }
            bytes => bytes.and_then(|bytes| with_udp(loan.udp, |udp| udp.receive(bytes))),
        };
        match &received {
            Ok(incoming) => loan.deliver(incoming, &loan.buf, 0),
            Err(error) => loan.return_unused(*error),
        }
    }
}

pub(crate) unsafe fn undelivered(handle: Handle) {
    // SAFETY: the caller vouches for an open UDP handle, and holds no core.
    unsafe {
        let (loan, bytes) = Loan::take(handle);
        match bytes.and_then(|_| with_udp(loan.udp, |udp| udp.take_undelivered())) {
            Ok(record) => {
                let reporter = record.reporter.as_ref().map(Address::as_bytes);
                loan.call(record.error.code() as isize, &loan.buf, reporter, UV_UDP_LINUX_RECVERR);
            }
            Err(error) => loan.return_unused(error),
        }
    }
}

/// Starts receiving: `alloc_cb` lends each buffer, and `recv_cb` gets it back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_udp_recv_start(
    handle: *mut uv_udp_t,
    alloc_cb: uv_alloc_cb,
    recv_cb: uv_udp_recv_cb,
) -> c_int {
    // SAFETY: libuv's contract.
    attempt(|| unsafe {
        if alloc_cb.is_none() || recv_cb.is_none() {
            return Err(Error::EINVAL);
        }
        with_udp(handle, |udp| udp.start_receiving())?;
        ((*handle).alloc_cb, (*handle).recv_cb) = (alloc_cb, recv_cb);
        Ok(())
    })
}

/// Stops receiving. It never fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_udp_recv_stop(handle: *mut uv_udp_t) -> c_int {
    // SAFETY: libuv's contract.
    unsafe {
        let _ =
            Handle::of(handle).with(|core, key| core.udp(key).map(|mut it| it.stop_receiving()));
        ((*handle).alloc_cb, (*handle).recv_cb) = (None, None);
    }
    0
}
