//! The options of a `uv_udp_t`, and its multicast groups.

use std::ffi::{c_char, c_int};
use std::net::SocketAddr;

use uvrs_sys::datagram::{DatagramOption, Membership, MulticastInterface};
use uvrs_sys::{Error, Result};

use super::with_udp;
use crate::abi::*;
use crate::status::status;
use crate::{address, text};

unsafe fn set(handle: *mut uv_udp_t, option: Result<DatagramOption>) -> c_int {
    // SAFETY: the caller vouches for the handle.
    status(option.and_then(|option| unsafe { with_udp(handle, |udp| udp.set_option(option)) }))
}

fn byte(value: c_int) -> Result<u8> {
    u8::try_from(value).map_err(|_| Error::EINVAL)
}

unsafe fn ip(text: *const c_char) -> Result<SocketAddr> {
    // SAFETY: the caller vouches for the string.
    address::parse_either(unsafe { text::borrow(text) }?.to_bytes())
}

/// The interface that an IPv4 address or an IPv6 address's zone names; for null, any.
unsafe fn interface(text: *const c_char) -> Result<MulticastInterface> {
    if text.is_null() {
        return Ok(MulticastInterface::Any);
    }
    // SAFETY: the caller vouches for the string.
    Ok(match unsafe { ip(text) }? {
        SocketAddr::V4(address) => MulticastInterface::Address(*address.ip()),
        SocketAddr::V6(address) => MulticastInterface::Index(address.scope_id()),
    })
}

unsafe fn membership_option(
    [group, at]: [*const c_char; 2],
    source: Option<*const c_char>,
    change: uv_membership,
) -> Result<DatagramOption> {
    // SAFETY: the caller vouches for the strings.
    let membership = unsafe {
        let source = source.map(|source| ip(source)).transpose()?.map(|source| source.ip());
        Membership { group: ip(group)?.ip(), source, interface: interface(at)? }
    };
    match change {
        UV_JOIN_GROUP => Ok(DatagramOption::Join(membership)),
        UV_LEAVE_GROUP => Ok(DatagramOption::Leave(membership)),
        _ => Err(Error::EINVAL),
    }
}

/// Joins or leaves a multicast group. A null interface lets the system choose.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_udp_set_membership(
    handle: *mut uv_udp_t,
    multicast_addr: *const c_char,
    interface_addr: *const c_char,
    membership: uv_membership,
) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { set(handle, membership_option([multicast_addr, interface_addr], None, membership)) }
}

/// As `uv_udp_set_membership`, for what one sender sends to the group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_udp_set_source_membership(
    handle: *mut uv_udp_t,
    multicast_addr: *const c_char,
    interface_addr: *const c_char,
    source_addr: *const c_char,
    membership: uv_membership,
) -> c_int {
    let place = [multicast_addr, interface_addr];
    // SAFETY: libuv's contract.
    unsafe { set(handle, membership_option(place, Some(source_addr), membership)) }
}

/// Sets whether this host hears the socket's multicast.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_udp_set_multicast_loop(handle: *mut uv_udp_t, on: c_int) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { set(handle, byte(on).map(|on| DatagramOption::MulticastLoop(on != 0))) }
}

/// Sets how many routers the socket's multicast may pass, from 0 to 255.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_udp_set_multicast_ttl(handle: *mut uv_udp_t, ttl: c_int) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { set(handle, byte(ttl).map(DatagramOption::MulticastTtl)) }
}

/// Sets where multicast goes out: an IPv4 address, `::%name`, or null for the system's choice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_udp_set_multicast_interface(
    handle: *mut uv_udp_t,
    interface_addr: *const c_char,
) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { set(handle, interface(interface_addr).map(DatagramOption::MulticastInterface)) }
}

/// Allows or forbids sending to a broadcast address.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_udp_set_broadcast(handle: *mut uv_udp_t, on: c_int) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { set(handle, Ok(DatagramOption::Broadcast(on != 0))) }
}

/// Sets how many routers the socket's datagrams may pass, from 1 to 255.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uv_udp_set_ttl(handle: *mut uv_udp_t, ttl: c_int) -> c_int {
    // SAFETY: libuv's contract.
    unsafe { set(handle, byte(ttl).map(DatagramOption::Ttl)) }
}
