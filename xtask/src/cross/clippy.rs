//! The platforms that cannot be run from here, and only get clippy.

use anyhow::Result;
use xshell::Shell;

use super::PACKAGES;
use super::sysroot::{Depth, Sysroot};

pub fn run(sh: &Shell, triple: &'static str, cargo: &[String]) -> Result<()> {
    let sysroot = Sysroot::install(sh, triple, Depth::Check)?;
    let mut command = sysroot.cargo(sh).args(cargo);
    if cargo.is_empty() {
        command = command.args(["clippy", "--quiet", "--all-targets"]).args(PACKAGES);
        command = command.args(["--", "-D", "warnings"]);
    }
    Ok(command.run()?)
}
