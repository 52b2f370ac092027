//! The start and the end of an example.

use std::ffi::OsString;
use std::process::ExitCode;

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Runs `program` on a loop with the arguments, and prints its error.
pub fn run(program: impl AsyncFnOnce(&[OsString]) -> Result) -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let ended = uvrs::block_on(program(&arguments)).inspect_err(|error| eprintln!("{error}"));
    if ended.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The port that comes first, and the `N` arguments after it.
#[allow(dead_code, reason = "not every example takes a port")]
pub fn port_and<const N: usize>(arguments: &[OsString]) -> Option<(u16, &[OsString; N])> {
    let (port, rest) = arguments.split_first()?;
    port.to_str()?.parse().ok().zip(rest.try_into().ok())
}
