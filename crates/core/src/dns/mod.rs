//! Lookups of hosts and services: checked on the loop's thread, and resolved on the pool.

mod punycode;

use std::ffi::{CStr, CString};
use std::net::IpAddr;

use uvrs_sys::dns::{self, AddressList, Hints};
use uvrs_sys::{Error, Result};

/// A lookup that is ready to run on any thread.
#[derive(Debug)]
pub struct Query {
    host: Option<CString>,
    service: Option<CString>,
    hints: Option<Hints>,
}

impl Query {
    /// Fails with `EINVAL` unless there is a host, a service or both, and each is well formed.
    pub fn new(host: Option<&[u8]>, service: Option<&[u8]>, hints: Option<Hints>) -> Result<Query> {
        if host.is_none() && service.is_none() {
            return Err(Error::EINVAL);
        }
        let terminate = |text: Vec<u8>| CString::new(text).map_err(|_| Error::EINVAL);
        Ok(Query {
            host: host.map(|host| terminate(punycode::to_ascii(host)?)).transpose()?,
            service: service.map(|service| terminate(service.into())).transpose()?,
            hints,
        })
    }

    /// Whether the answer needs no file, server or list of interfaces, so that it cannot block.
    pub fn is_numeric(&self) -> bool {
        fn parses<T: std::str::FromStr>(text: &CStr) -> bool {
            text.to_str().is_ok_and(|text| text.parse::<T>().is_ok())
        }
        // Given no hints, glibc asks which families are configured.
        self.hints.is_some_and(|hints| hints.flags & Hints::CONFIGURED_ONLY == 0)
            && self.host.as_deref().is_some_and(parses::<IpAddr>)
            && self.service.as_deref().is_none_or(parses::<u16>)
    }

    /// Asks the resolver.
    pub fn run(&self) -> Result<AddressList> {
        dns::lookup(self.host.as_deref(), self.service.as_deref(), self.hints)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn query(host: &str, service: &str, flags: i32) -> Result<Query> {
        let hints = Hints { flags, ..Hints::default() };
        Query::new(Some(host.as_bytes()), Some(service.as_bytes()), Some(hints))
    }

    #[test]
    fn only_a_lookup_that_cannot_block_is_numeric() {
        assert!(query("::1", "80", 0).unwrap().is_numeric());
        assert!(!query("localhost", "80", 0).unwrap().is_numeric());
        assert!(!query("::1", "http", 0).unwrap().is_numeric());
        assert!(!query("::1", "80", Hints::CONFIGURED_ONLY).unwrap().is_numeric());
    }

    #[test]
    fn a_nul_does_not_cut_a_name_short() {
        assert_eq!(query("localhost\0.test", "80", 0).unwrap_err(), Error::EINVAL);
        assert_eq!(query("localhost", "80\0", 0).unwrap_err(), Error::EINVAL);
    }
}
