//! Permissions, owners and times. The one permission is whether a file can be written.

use std::path::Path;
use std::time::SystemTime;

use windows_sys::Win32::Storage::FileSystem::{self as file, FILE_BASIC_INFO};

use super::{information, stat, status, ticks, with_target};
use crate::fs::{Access, SetTime, Target};
use crate::windows::error::{check, check_handle};
use crate::{Error, Fd, Result};

const ATTRIBUTES: u32 = file::FILE_READ_ATTRIBUTES | file::FILE_WRITE_ATTRIBUTES;

/// Checks that the file is there, and for [`Access::WRITE`], that it is not read-only.
pub fn access(path: &Path, access: Access) -> Result<()> {
    let read_only = stat(path)?.mode & 0o200 == 0;
    if read_only && access.contains(Access::WRITE) { Err(Error::EACCES) } else { Ok(()) }
}

/// Sets the facts that `change` gives, leaving those that are zero.
fn change(target: Target<'_>, change: impl Fn(Fd) -> Result<FILE_BASIC_INFO>) -> Result<()> {
    let apply = |fd: Fd| {
        let facts = change(fd)?;
        let (place, size) = ((&raw const facts).cast(), size_of_val(&facts) as u32);
        // SAFETY: the struct is the one for that class.
        check(unsafe {
            file::SetFileInformationByHandle(fd.handle(), file::FileBasicInfo, place, size)
        })
    };
    match (with_target(target, ATTRIBUTES, apply), target) {
        // A handle that is only for reading or for writing has only one of the two rights.
        (Err(Error::EACCES), Target::Open(fd)) => {
            let share = file::FILE_SHARE_READ | file::FILE_SHARE_WRITE | file::FILE_SHARE_DELETE;
            let flags = file::FILE_FLAG_BACKUP_SEMANTICS;
            // SAFETY: the call touches no memory, and the handle is new.
            let own =
                unsafe { check_handle(file::ReOpenFile(fd.handle(), ATTRIBUTES, share, flags)) };
            apply(Fd::of_handle(&own?))
        }
        (result, _) => result,
    }
}

/// Makes a file read-only, unless `mode` lets its owner write.
pub fn set_mode(target: Target<'_>, mode: u32) -> Result<()> {
    if let Target::Link(_) = target {
        return Err(Error::ENOTSUP);
    }
    change(target, |fd| {
        let old = information::<FILE_BASIC_INFO>(fd, file::FileBasicInfo)?.FileAttributes;
        let attributes = match mode & 0o200 {
            _ if old & file::FILE_ATTRIBUTE_DIRECTORY != 0 => 0,
            0 => old | file::FILE_ATTRIBUTE_READONLY,
            // "Normal" is ignored beside any other, and alone stands for none.
            _ => old & !file::FILE_ATTRIBUTE_READONLY | file::FILE_ATTRIBUTE_NORMAL,
        };
        Ok(FILE_BASIC_INFO { FileAttributes: attributes, ..Default::default() })
    })
}

/// Windows has no numbers for users and groups, so this can only leave both as they are.
pub fn set_owner(target: Target<'_>, uid: Option<u32>, gid: Option<u32>) -> Result<()> {
    status(target)?;
    if uid.into_iter().chain(gid).all(|id| id == u32::MAX) { Ok(()) } else { Err(Error::ENOTSUP) }
}

/// Sets when a file was last read and last changed.
pub fn set_times(target: Target<'_>, accessed: SetTime, modified: SetTime) -> Result<()> {
    let ticks = |time| match time {
        SetTime::Keep => Ok(0),
        SetTime::Now => ticks(SystemTime::now().into()),
        SetTime::To(time) => ticks(time),
    };
    let facts = FILE_BASIC_INFO {
        LastAccessTime: ticks(accessed)?,
        LastWriteTime: ticks(modified)?,
        ..Default::default()
    };
    change(target, |_| Ok(facts))
}
