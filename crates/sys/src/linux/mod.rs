//! What only Linux has.

mod cgroup;
pub(crate) mod fs;
pub(crate) mod epoll;
pub(crate) mod transmit;
pub(crate) mod machine;
pub(crate) mod memory;
pub(crate) mod scheduling;
