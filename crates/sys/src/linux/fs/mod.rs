//! The file calls that only Linux has.

pub(crate) mod clone;
pub(crate) mod statx;

pub use statx::statfs;
