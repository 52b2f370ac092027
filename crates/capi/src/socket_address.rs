//! `struct sockaddr` on its way in from C, and out.

use std::ffi::c_int;
use std::ptr::NonNull;

use libc::{sockaddr, sockaddr_in, sockaddr_in6, sockaddr_un};
use uvrs_sys::{Address, Error, Family, Result};

use crate::status::attempt;

/// The address at `addr`, or `EINVAL` for null or an unknown family.
#[inline]
pub(crate) unsafe fn read(addr: *const sockaddr) -> Result<Address> {
    if addr.is_null() {
        return Err(Error::EINVAL);
    }
    // SAFETY: the caller vouches for an address as long as its family says.
    unsafe {
        let length = match c_int::from((&raw const (*addr).sa_family).read_unaligned()) {
            libc::AF_INET => size_of::<sockaddr_in>(),
            libc::AF_INET6 => size_of::<sockaddr_in6>(),
            libc::AF_UNIX => size_of::<sockaddr_un>(),
            _ => return Err(Error::EINVAL),
        };
        Address::from_bytes(std::slice::from_raw_parts(addr.cast(), length))
    }
}

/// As [`read`], where an address that is not for IP gives `EINVAL` too.
pub(crate) unsafe fn read_ip(addr: *const sockaddr) -> Result<Address> {
    // SAFETY: the caller vouches for the address.
    let address = unsafe { read(addr) }?;
    address.to_ip().map_or(Err(Error::EINVAL), |_| Ok(address))
}

/// As [`read`], where null means none.
#[inline]
pub(crate) unsafe fn read_optional(addr: *const sockaddr) -> Result<Option<Address>> {
    // SAFETY: the caller vouches for the address.
    if addr.is_null() { Ok(None) } else { unsafe { read(addr) }.map(Some) }
}

/// Stores an address as `getsockname` does: as much as fits in `*length`, and then its length.
pub(crate) unsafe fn store(
    address: Result<Address>,
    name: *mut sockaddr,
    length: *mut c_int,
) -> c_int {
    attempt(|| {
        let address = address?;
        let bytes = address.as_bytes();
        // SAFETY: the caller vouches for `length` unless it is null.
        let length = unsafe { length.as_mut() }.ok_or(Error::EFAULT)?;
        let room = usize::try_from(*length).map_err(|_| Error::EINVAL)?;
        if room > 0 {
            let name = NonNull::new(name.cast::<u8>()).ok_or(Error::EFAULT)?.as_ptr();
            // SAFETY: the caller vouches for `room` bytes.
            unsafe { name.copy_from(bytes.as_ptr(), bytes.len().min(room)) };
        }
        *length = bytes.len() as c_int;
        Ok(())
    })
}

/// The family that an `init_ex` function is asked for; none for `AF_UNSPEC`.
pub(crate) fn family(domain: c_int) -> Result<Option<Family>> {
    match domain {
        libc::AF_UNSPEC => Ok(None),
        libc::AF_INET => Ok(Some(Family::V4)),
        libc::AF_INET6 => Ok(Some(Family::V6)),
        _ => Err(Error::EINVAL),
    }
}
