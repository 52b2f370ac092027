//! Files and folders. The types are the same on every platform, and the calls block.

mod listing;
mod stat;

use std::path::Path;

pub use listing::{Listing, list};
pub use stat::{FileType, FsStat, Stat, Timestamp};

use crate::Fd;
#[cfg(target_os = "linux")]
pub use crate::linux::fs::*;
#[cfg(unix)]
pub use crate::unix::fs::*;

/// How a call names its file.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// By a path, following a symbolic link at its end.
    Path(&'a Path),
    /// By a path, meaning the link itself if it ends in one.
    Link(&'a Path),
    /// By a descriptor.
    Open(Fd),
}

/// What to make of one of a file's times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetTime {
    /// Leave it as it is.
    Keep,
    /// Set it to the present.
    Now,
    /// Set it to this.
    To(Timestamp),
}

/// Whether a copy shares its blocks with the original until either is written to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reflink {
    /// The system chooses.
    #[default]
    Auto,
    /// It does if the file system can.
    Prefer,
    /// It does, or the copy fails.
    Require,
}

/// How to copy a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CopyOptions {
    /// Fail if the destination exists.
    pub create_new: bool,
    /// Whether to share blocks.
    pub reflink: Reflink,
}

/// What a symbolic link leads to. Only Windows tells them apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LinkKind {
    /// Anything but a folder.
    #[default]
    File,
    /// A folder.
    Dir,
    /// A folder, by a junction, which needs no privilege.
    Junction,
}
