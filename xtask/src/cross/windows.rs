//! Windows: built with MinGW, and run under wine.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use super::debian;
use super::sysroot::{Depth, Sysroot};
use crate::{isolation, workspace};

const TRIPLE: &str = "x86_64-pc-windows-gnu";
const WINE: &str = "/usr/lib/wine/wine64";
/// The C interface is for Linux only.
const PACKAGES: &[&str] = &["--workspace", "--exclude=uvrs-capi", "--exclude=xtask"];
const LIMIT: Duration = Duration::from_secs(600);

pub fn run(sh: &Shell, cargo: &[String]) -> Result<()> {
    debian::install(sh, &["wine", "wine64", "gcc-mingw-w64-x86-64-win32", "curl"])?;
    let wine = Wine::install(sh)?;
    // Nothing can be downloaded once the network is out of reach.
    cmd!(sh, "cargo fetch --quiet --target {TRIPLE}").quiet().run()?;
    if !cargo.is_empty() {
        return Ok(wine.command(sh).arg("cargo").args(cargo).run()?);
    }
    let clippy = ["--quiet", "--all-targets", "--", "-D", "warnings"];
    wine.sysroot.cargo(sh).arg("clippy").args(PACKAGES).args(clippy).run()?;
    wine.command(sh).args(["cargo", "test", "--quiet"]).args(PACKAGES).run()?;
    Ok(())
}

/// A Windows installation of wine's, and the standard library for it.
struct Wine {
    prefix: PathBuf,
    sysroot: Sysroot,
}

impl Wine {
    fn install(sh: &Shell) -> Result<Wine> {
        // Not in the shared cache: a prefix has one server, which lives in one network namespace.
        let prefix = workspace::target().join("wine");
        let wine = Wine { prefix, sysroot: Sysroot::install(sh, TRIPLE, Depth::Link)? };
        let library = wine.prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
        if !library.exists() {
            sh.create_dir(&wine.prefix)?;
            wine.command(sh).args([WINE, "wineboot", "--init"]).ignore_stderr().run()?;
            let source = "xtask/src/cross/process_prng.c";
            cmd!(sh, "x86_64-w64-mingw32-gcc -shared -Wall -Wextra -Werror {source} -ladvapi32")
                .arg("-o")
                .arg(library)
                .quiet()
                .run()?;
        }
        Ok(wine)
    }

    /// The start of a command line that can run Windows programs, with no network but loopback.
    fn command<'a>(&self, sh: &'a Shell) -> Cmd<'a> {
        // The server owns the sockets, so it starts and ends inside the namespace.
        let script =
            r#"wineserver -p; "$@"; status=$?; wineserver -k; wineserver -w; exit $status"#;
        self.sysroot
            .apply(isolation::command(sh, LIMIT))
            .args(["sh", "-c", script, "sh"])
            .env("WINEPREFIX", &self.prefix)
            .env("WINEDEBUG", "-all,err+module")
            .env("WINEDLLOVERRIDES", "mscoree,mshtml=;winemenubuilder.exe=d")
            // Wine spells file names in the locale's encoding.
            .env("LC_ALL", "C.UTF-8")
            .env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER", WINE)
            .env("CARGO_NET_OFFLINE", "true")
    }
}
