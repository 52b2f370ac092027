//! Permissions, owners and times.

use std::path::Path;

use rustix::fs::{self, CWD, Gid, Timespec, Timestamps, Uid};
use rustix::io::Errno;

use super::{FOLLOW, NO_FOLLOW};
use crate::fs::{Access, SetTime, Target};
use crate::{Result, retry};

/// Checks that the real user may do all of `access`.
pub fn access(path: &Path, access: Access) -> Result<()> {
    retry(|| fs::access(path, fs::Access::from_bits_retain(access.bits() as _)))
}

/// Sets a file's permissions.
pub fn set_mode(target: Target<'_>, mode: u32) -> Result<()> {
    retry(|| match target {
        Target::Path(path) => fs::chmod(path, super::mode(mode)),
        Target::Link(_) => Err(Errno::NOTSUP),
        Target::Open(fd) => fs::fchmod(fd, super::mode(mode)),
    })
}

/// Sets a file's owner, group or both. `u32::MAX` is the same as `None`.
pub fn set_owner(target: Target<'_>, uid: Option<u32>, gid: Option<u32>) -> Result<()> {
    let uid = uid.filter(|&id| id != u32::MAX).map(Uid::from_raw);
    let gid = gid.filter(|&id| id != u32::MAX).map(Gid::from_raw);
    retry(|| match target {
        Target::Path(path) => fs::chown(path, uid, gid),
        Target::Link(path) => fs::chownat(CWD, path, uid, gid, NO_FOLLOW),
        Target::Open(fd) => fs::fchown(fd, uid, gid),
    })
}

/// Sets when a file was last read and last changed.
pub fn set_times(target: Target<'_>, accessed: SetTime, modified: SetTime) -> Result<()> {
    let timespec = |time| match time {
        SetTime::Keep => Timespec { tv_sec: 0, tv_nsec: fs::UTIME_OMIT },
        SetTime::Now => Timespec { tv_sec: 0, tv_nsec: fs::UTIME_NOW },
        SetTime::To(time) => Timespec { tv_sec: time.seconds, tv_nsec: time.nanos as _ },
    };
    let times =
        Timestamps { last_access: timespec(accessed), last_modification: timespec(modified) };
    retry(|| match target {
        Target::Path(path) => fs::utimensat(CWD, path, &times, FOLLOW),
        Target::Link(path) => fs::utimensat(CWD, path, &times, NO_FOLLOW),
        Target::Open(fd) => fs::futimens(fd, &times),
    })
}
