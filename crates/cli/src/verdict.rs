//! Whether a program can be run on our library, and what to do if not.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use object::Architecture;
use rustix::fs::{Mode, getxattr};
use rustix::process::{getgid, getuid};

use crate::elf::Elf;
use crate::library::Library;
use crate::program;

pub struct Verdict {
    script: Option<PathBuf>,
    executable: PathBuf,
    finding: Finding,
    /// Whether it gains rights when some user runs it.
    privileged_for_others: bool,
}

enum Finding {
    /// It needs `libuv.so.1`, itself or through this library.
    Swappable(Option<PathBuf>),
    BuiltOnUvrs,
    NoLibuv,
    /// It has libuv compiled in, or this library of its has.
    OwnCopy(Option<PathBuf>),
    LoadsNothing,
    Lacking(Vec<String>),
    Privileged,
    Foreign(Architecture, Architecture),
    OtherLoader(PathBuf),
}

#[derive(PartialEq)]
pub enum Outlook {
    Certain,
    /// It may load libuv later, or start a program that does.
    Possible,
    Hopeless,
}

/// Whether a file gains rights when anyone runs it, and when this user does.
fn privilege(path: &Path) -> Result<(bool, bool)> {
    let file = path.metadata()?;
    let mode = Mode::from_raw_mode(file.mode());
    let capable = getxattr(path, "security.capability", &mut [0_u8; 0]).is_ok();
    let ways = [
        (mode.contains(Mode::SUID), file.uid() != getuid().as_raw()),
        (mode.contains(Mode::SGID), file.gid() != getgid().as_raw()),
        (capable, !getuid().is_root()),
    ];
    Ok((ways.iter().any(|way| way.0), ways.contains(&(true, true))))
}

fn examine(program: &Elf, ours: &Library) -> Result<Finding> {
    if program.contains_uvrs() {
        return Ok(Finding::BuiltOnUvrs);
    }
    if !program.needs_libuv && program.contains_libuv() {
        return Ok(Finding::OwnCopy(None));
    }
    if program.architecture != ours.elf.architecture {
        return Ok(Finding::Foreign(program.architecture, ours.elf.architecture));
    }
    let Some(loader) = &program.interpreter else { return Ok(Finding::LoadsNothing) };
    if loader.file_name() != ours.loader.file_name() {
        return Ok(Finding::OtherLoader(loader.clone()));
    }
    let libraries = program::libraries(program, ours)?;
    let all = || std::iter::once(program).chain(&libraries);
    let Some(user) = all().find(|elf| elf.needs_libuv) else {
        let copy = libraries.iter().find(|library| library.contains_libuv());
        return Ok(copy.map_or(Finding::NoLibuv, |it| Finding::OwnCopy(Some(it.path.clone()))));
    };
    let offered: BTreeSet<_> = all().chain([&ours.elf]).flat_map(|elf| &elf.exports).collect();
    let wanted: BTreeSet<_> = all().flat_map(|elf| &elf.imports).collect();
    let lacking: Vec<_> = wanted.difference(&offered).map(|name| name.to_string()).collect();
    let through = (!program.needs_libuv).then(|| user.path.clone());
    Ok(if lacking.is_empty() { Finding::Swappable(through) } else { Finding::Lacking(lacking) })
}

impl Verdict {
    pub fn on(name: &OsStr, ours: &Library) -> Result<Verdict> {
        let (program, script) = program::resolve(name)?;
        let (privileged_for_others, privileged) = privilege(&program.path)?;
        let finding = if privileged { Finding::Privileged } else { examine(&program, ours)? };
        Ok(Verdict { script, executable: program.path, finding, privileged_for_others })
    }

    pub fn outlook(&self) -> Outlook {
        match self.finding {
            Finding::Swappable(_) | Finding::BuiltOnUvrs => Outlook::Certain,
            Finding::NoLibuv | Finding::LoadsNothing => Outlook::Possible,
            _ => Outlook::Hopeless,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(script) = &self.script {
            write!(f, "{script:?} is a script, whose interpreter ")?;
        }
        write!(f, "{:?} {}", self.executable, self.finding)?;
        if self.privileged_for_others && self.outlook() == Outlook::Certain {
            f.write_str("\nIt is setuid or the like, so other users cannot do this.")?;
        }
        Ok(())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NO: &str = "cannot be swapped:";
        const RELINK: &str = "Use a build that links libuv.so.1 dynamically, or relink it with \
            uvrs. For Node.js, that is conda-forge's or your distribution's build, or one \
            configured with --shared-libuv.";
        match self {
            Finding::Swappable(None) => write!(f, "can be swapped: it needs libuv.so.1."),
            Finding::Swappable(Some(library)) => {
                write!(f, "can be swapped: it needs libuv.so.1 through {library:?}.")
            }
            Finding::BuiltOnUvrs => write!(f, "needs no swap: it has uvrs built in."),
            Finding::NoLibuv => write!(
                f,
                "does not link libuv.\nIf it loads libuv.so.1 later, as Python does for uvloop, or \
                 starts a program that needs it, `uvrs run` still swaps that. Otherwise there is \
                 nothing to swap."
            ),
            Finding::LoadsNothing => write!(
                f,
                "is linked statically, and shows no sign of libuv.\n`uvrs run` can swap only the \
                 programs that it starts."
            ),
            Finding::OwnCopy(None) => write!(f, "{NO} it links libuv statically.\n{RELINK}"),
            Finding::OwnCopy(Some(library)) => {
                write!(f, "{NO} its library {library:?} links libuv statically.\n{RELINK}")
            }
            Finding::Lacking(names) => write!(
                f,
                "{NO} it needs {}, which libuv 1.52.1 and uvrs lack.\nUse a build of it for libuv \
                 1.52 or earlier.",
                names.join(", ").escape_debug()
            ),
            Finding::Privileged => write!(
                f,
                "{NO} it is setuid or setgid, or has capabilities, so the loader ignores \
                 LD_PRELOAD.\nRun a plain copy of it, as a user with the rights that it needs."
            ),
            Finding::Foreign(theirs, ours) => write!(
                f,
                "{NO} its architecture is {theirs:?}, and this uvrs is for {ours:?}.\nBuild uvrs \
                 for that architecture."
            ),
            Finding::OtherLoader(loader) => write!(
                f,
                "{NO} its loader {loader:?} is of another C library than this uvrs is for.\nBuild \
                 uvrs for that C library."
            ),
        }
    }
}
