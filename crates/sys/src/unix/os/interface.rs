//! Network interfaces.

use std::collections::HashMap;
use std::ffi::{CStr, CString, OsStr, OsString, c_int};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::{iter, ptr};

use super::{owned, owned_or_empty};
use crate::os::InterfaceAddress;
use crate::{Error, Result, check, sockaddr};

/// The list from `getifaddrs`.
struct Entries(*mut libc::ifaddrs);

impl Entries {
    fn new() -> Result<Entries> {
        let mut first = ptr::null_mut();
        // SAFETY: the pointer is writable.
        check(unsafe { libc::getifaddrs(&mut first) })?;
        Ok(Entries(first))
    }

    /// The entries that have an address, on interfaces that are up and running.
    fn working(&self) -> impl Iterator<Item = Entry<'_>> {
        const WORKING: c_int = libc::IFF_UP | libc::IFF_RUNNING;
        // SAFETY: each link is null or an entry, which lives as long as the list.
        let follow = |link: *mut libc::ifaddrs| unsafe { link.as_ref() };
        iter::successors(follow(self.0), move |entry| follow(entry.ifa_next))
            .filter(|entry| !entry.ifa_addr.is_null())
            .filter(|entry| entry.ifa_flags as c_int & WORKING == WORKING)
            .map(Entry)
    }
}

impl Drop for Entries {
    fn drop(&mut self) {
        // SAFETY: the list came from `getifaddrs`, and nothing borrows it any more.
        unsafe { libc::freeifaddrs(self.0) };
    }
}

/// An entry of a live list, whose address is not null.
struct Entry<'a>(&'a libc::ifaddrs);

impl<'a> Entry<'a> {
    fn name(&self) -> &'a CStr {
        // SAFETY: every entry has a name, which lives as long as the list.
        unsafe { CStr::from_ptr(self.0.ifa_name) }
    }

    /// The hardware address, if that is what the entry holds.
    #[cfg(target_os = "linux")]
    fn mac(&self) -> Option<[u8; 6]> {
        // SAFETY: the address is not null.
        if c_int::from(unsafe { (*self.0.ifa_addr).sa_family }) != libc::AF_PACKET {
            return None;
        }
        // SAFETY: the family says that this is its type.
        let link = unsafe { self.0.ifa_addr.cast::<libc::sockaddr_ll>().read_unaligned() };
        link.sll_addr.first_chunk().copied()
    }

    /// The hardware address, if that is what the entry holds.
    #[cfg(not(target_os = "linux"))]
    fn mac(&self) -> Option<[u8; 6]> {
        let link = self.0.ifa_addr.cast::<libc::sockaddr_dl>();
        // SAFETY: the address is not null. If this is its family, its data holds the name and then
        // the address, even where that runs past the end of the struct.
        unsafe {
            let found = c_int::from((*link).sdl_family) == libc::AF_LINK && (*link).sdl_alen == 6;
            let data = (&raw const (*link).sdl_data).cast::<[u8; 6]>();
            found.then(|| data.byte_add((*link).sdl_nlen.into()).read())
        }
    }

    /// The BSDs cut a mask short after its last bit that is set, and may leave out its family.
    #[cfg(any(target_os = "macos", target_os = "freebsd"))]
    fn netmask(&self) -> Result<SocketAddr> {
        // SAFETY: a mask that is not null starts with its length, and any address fits the storage.
        unsafe {
            let mut whole: libc::sockaddr_storage = std::mem::zeroed();
            let mask = ptr::NonNull::new(self.0.ifa_netmask).ok_or(Error::EINVAL)?.cast::<u8>();
            let length = usize::from(mask.read()).min(size_of_val(&whole));
            (&raw mut whole).cast::<u8>().copy_from_nonoverlapping(mask.as_ptr(), length);
            whole.ss_family = (*self.0.ifa_addr).sa_family;
            sockaddr::read((&raw const whole).cast())
        }
    }

    #[cfg(not(any(target_os = "macos", target_os = "freebsd")))]
    fn netmask(&self) -> Result<SocketAddr> {
        // SAFETY: the mask is as long as its family says, or null.
        unsafe { sockaddr::read(self.0.ifa_netmask) }
    }

    fn ip_address(&self, macs: &HashMap<&[u8], [u8; 6]>) -> Option<InterfaceAddress> {
        // SAFETY: the address is as long as its family says.
        let address = unsafe { sockaddr::read(self.0.ifa_addr) }.ok()?;
        let netmask = match self.netmask().ok() {
            Some(netmask) => netmask.ip(),
            None if address.is_ipv4() => IpAddr::V4(Ipv4Addr::UNSPECIFIED),
            None => IpAddr::V6(Ipv6Addr::UNSPECIFIED),
        };
        // An alias such as `eth0:1` shares the hardware of `eth0`.
        let device = self.name().to_bytes().split(|&byte| byte == b':').next()?;
        Some(InterfaceAddress {
            name: owned(self.name()),
            address,
            netmask,
            mac: macs.get(device).copied().unwrap_or_default(),
            is_loopback: self.0.ifa_flags as c_int & libc::IFF_LOOPBACK != 0,
        })
    }
}

/// The IP addresses of the interfaces that are up and running.
pub fn interface_addresses() -> Result<Vec<InterfaceAddress>> {
    let entries = Entries::new()?;
    let macs = entries.working().filter_map(|entry| Some((entry.name().to_bytes(), entry.mac()?)));
    let macs = macs.collect();
    Ok(entries.working().filter_map(|entry| entry.ip_address(&macs)).collect())
}

/// The name of the interface with number `index`.
pub fn interface_name(index: u32) -> Result<OsString> {
    let mut name = [0; libc::IF_NAMESIZE];
    // SAFETY: the buffer has the size that the function asks for.
    if unsafe { libc::if_indextoname(index, name.as_mut_ptr()) }.is_null() {
        return Err(Error::last());
    }
    // SAFETY: the buffer now holds a string.
    Ok(unsafe { owned_or_empty(name.as_ptr()) })
}

/// The number of the interface called `name`.
pub fn interface_index(name: &OsStr) -> Result<u32> {
    let name = CString::new(name.as_bytes()).map_err(|_| Error::EINVAL)?;
    // SAFETY: the name is a string.
    match unsafe { libc::if_nametoindex(name.as_ptr()) } {
        0 => Err(Error::last()),
        index => Ok(index),
    }
}
