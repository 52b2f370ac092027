//! `cargo xtask cross`: the checks for other platforms, run from Linux. Each has a module.

mod aarch64;
mod clippy;
mod debian;
pub mod sysroot;
mod windows;

use std::env;
use std::path::{self, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use clap::ValueEnum;
use xshell::Shell;

use crate::workspace;

/// Names another folder than `target/cross` for the standard libraries that are built.
const CACHE_VARIABLE: &str = "UVRS_CROSS_CACHE";

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Target {
    /// Clippy for Windows, and the tests and the examples under wine.
    Windows,
    /// The Rust and C tests for Linux on aarch64, under qemu-user.
    Aarch64,
    /// Clippy for macOS.
    Macos,
    /// Clippy for FreeBSD.
    Freebsd,
    /// Clippy for illumos.
    Illumos,
}

#[derive(clap::Args)]
pub struct Options {
    /// The platforms to check; all of them if none is named.
    targets: Vec<Target>,
    /// Instead of the checks, run cargo with these arguments, such as `-- test -p uvrs dns`.
    #[arg(last = true)]
    cargo: Vec<String>,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let all = Target::value_variants();
    for target in if options.targets.is_empty() { all } else { &options.targets } {
        let start = Instant::now();
        match target {
            Target::Windows => windows::run(sh, &options.cargo),
            Target::Aarch64 => aarch64::run(sh, &options.cargo),
            Target::Macos => clippy::run(sh, "aarch64-apple-darwin", &options.cargo),
            Target::Freebsd => clippy::run(sh, "x86_64-unknown-freebsd", &options.cargo),
            Target::Illumos => clippy::run(sh, "x86_64-unknown-illumos", &options.cargo),
        }
        .with_context(|| format!("{target:?} failed"))?;
        println!("ok      {target:?} ({:.0?})", start.elapsed());
    }
    Ok(())
}

/// The folder for what outlasts a change to the sources.
fn cache() -> Result<PathBuf> {
    Ok(match env::var_os(CACHE_VARIABLE) {
        Some(folder) => path::absolute(folder)?,
        None => workspace::target().join("cross"),
    })
}
