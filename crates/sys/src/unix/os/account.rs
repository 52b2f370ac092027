//! The user and group databases.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::{env, ptr};

use super::owned_or_empty;
use crate::os::{Group, User};
use crate::{Error, Result};

/// The shape of `getpwuid_r` and `getgrgid_r`.
type Lookup<Entry> =
    unsafe extern "C" fn(u32, *mut Entry, *mut c_char, usize, *mut *mut Entry) -> c_int;

/// Finds entry `id`, and converts it while the buffer that it points into is alive.
fn find<Entry, T>(lookup: Lookup<Entry>, id: u32, convert: impl FnOnce(&Entry) -> T) -> Result<T> {
    let mut buffer = Vec::<c_char>::new();
    buffer.try_reserve_exact(1024)?;
    loop {
        let (mut entry, mut found) = (MaybeUninit::uninit(), ptr::null_mut());
        let size = buffer.capacity();
        // SAFETY: the entry and the result are writable, and the buffer has room for `size`.
        match unsafe { lookup(id, entry.as_mut_ptr(), buffer.as_mut_ptr(), size, &mut found) } {
            // SAFETY: on success the result is null, or points to the entry, now filled in.
            0 => return unsafe { found.as_ref() }.map(convert).ok_or(Error::ENOENT),
            libc::ERANGE => buffer.try_reserve_exact(size * 2)?,
            libc::EINTR => {}
            code => return Err(Error::from_os(code)),
        }
    }
}

/// The account with number `uid`, or `ENOENT`.
pub fn user(uid: u32) -> Result<User> {
    find(libc::getpwuid_r, uid, |entry| {
        let [name, home, shell] = [entry.pw_name, entry.pw_dir, entry.pw_shell]
            // SAFETY: these are strings in the lookup's buffer, or null.
            .map(|text| unsafe { owned_or_empty(text) });
        User { name, uid: entry.pw_uid, gid: entry.pw_gid, home: home.into(), shell: shell.into() }
    })
}

/// The account of the process's effective user.
pub fn current_user() -> Result<User> {
    user(rustix::process::geteuid().as_raw())
}

/// The group with number `gid`, or `ENOENT`.
pub fn group(gid: u32) -> Result<Group> {
    find(libc::getgrgid_r, gid, |entry| {
        let members = (0..)
            .take_while(|_| !entry.gr_mem.is_null())
            // SAFETY: the list ends with a null, where reading stops. macOS does not align it.
            .map(|index| unsafe { entry.gr_mem.add(index).read_unaligned() })
            .take_while(|member| !member.is_null())
            // SAFETY: each member is a string in the lookup's buffer.
            .map(|member| unsafe { owned_or_empty(member) })
            .collect();
        // SAFETY: the name is a string in the lookup's buffer.
        Group { name: unsafe { owned_or_empty(entry.gr_name) }, gid: entry.gr_gid, members }
    })
}

/// `HOME`, or else the effective user's home directory. (std asks about the real user.)
pub fn home_dir() -> Result<PathBuf> {
    env::var_os("HOME").map_or_else(|| Ok(current_user()?.home), |home| Ok(home.into()))
}
