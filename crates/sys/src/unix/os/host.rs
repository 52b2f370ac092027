//! The machine's names, and its place for temporary files.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::owned;
use crate::Result;
use crate::os::Uname;

/// The machine's name.
pub fn hostname() -> Result<OsString> {
    Ok(owned(rustix::system::uname().nodename()))
}

/// The operating system's name and version.
pub fn uname() -> Result<Uname> {
    let names = rustix::system::uname();
    Ok(Uname {
        system: owned(names.sysname()),
        release: owned(names.release()),
        version: owned(names.version()),
        machine: owned(names.machine()),
    })
}

/// The directory for temporary files, less a final slash. (std only reads `TMPDIR`.)
pub fn temp_dir() -> PathBuf {
    let chosen = ["TMPDIR", "TMP", "TEMP", "TEMPDIR"].into_iter().find_map(env::var_os);
    let mut path = chosen.unwrap_or_else(|| "/tmp".into()).into_vec();
    if let [_, .., b'/'] = path[..] {
        path.pop();
    }
    OsString::from_vec(path).into()
}
