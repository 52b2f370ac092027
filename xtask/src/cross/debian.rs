//! Programs from Debian, installed on first use.

use std::fs::File;

use anyhow::Result;
use xshell::{Shell, cmd};

/// Installs those of `packages` that are missing.
pub fn install(sh: &Shell, packages: &[&str]) -> Result<()> {
    // Checks run side by side, and apt fails rather than wait for another.
    sh.create_dir(super::cache()?)?;
    let lock = File::create(super::cache()?.join("apt-lock"))?;
    lock.lock()?;
    let format = "--showformat=${db:Status-Status}";
    let is_installed = |package: &str| {
        let query = cmd!(sh, "dpkg-query --show {format} {package}");
        query.ignore_stderr().read().is_ok_and(|status| status == "installed")
    };
    let missing: Vec<_> = packages.iter().filter(|package| !is_installed(package)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Installing {missing:?} from Debian");
    let sudo = (!rustix::process::geteuid().is_root()).then_some("sudo");
    let apt = || cmd!(sh, "env {sudo...} env DEBIAN_FRONTEND=noninteractive apt-get -qq").quiet();
    apt().arg("update").run()?;
    apt().args(["install", "--no-install-recommends"]).args(missing).ignore_stdout().run()?;
    Ok(())
}
