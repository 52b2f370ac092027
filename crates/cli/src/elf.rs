//! What an executable or a shared library says of itself.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use object::elf::{DT_AUDIT, DT_DEPAUDIT, DT_NEEDED, FileHeader32, FileHeader64};
use object::read::elf::{Dyn, ElfFile, FileHeader, ProgramHeader};
use object::{Architecture, Endianness, FileKind, Object, ObjectSection, ObjectSymbol, ReadCache};

type Data = ReadCache<File>;

pub struct Elf {
    pub path: PathBuf,
    pub architecture: Architecture,
    /// The dynamic loader; none for a library, or a program that is linked statically.
    pub interpreter: Option<PathBuf>,
    pub needs_libuv: bool,
    /// Whether it has the loader run code of its choosing, even just to list its libraries.
    pub is_audited: bool,
    /// The `uv_*` symbols that it cannot do without.
    pub imports: BTreeSet<String>,
    /// The `uv_*` symbols that it offers to others.
    pub exports: BTreeSet<String>,
    data: Data,
}

impl Elf {
    pub fn read(path: &Path) -> Result<Elf> {
        let read = || {
            let data = ReadCache::new(File::open(path)?);
            match FileKind::parse(&data) {
                Ok(FileKind::Elf32) => Self::parse::<FileHeader32<Endianness>>(path, data),
                Ok(FileKind::Elf64) => Self::parse::<FileHeader64<Endianness>>(path, data),
                _ => anyhow::bail!("it is neither an ELF file nor a script that starts with #!"),
            }
        };
        read().with_context(|| format!("cannot examine {path:?}"))
    }

    fn parse<H: FileHeader<Endian = Endianness>>(path: &Path, data: Data) -> Result<Elf> {
        let file = ElfFile::<H, _>::parse(&data)?;
        let (endian, headers) = (file.endian(), file.elf_program_headers());
        let interpreter = headers.iter().find_map(|it| it.interpreter(endian, &data).ok()?);
        let interpreter = interpreter.map(|name| OsStr::from_bytes(name).into());
        let (mut needs_libuv, mut is_audited) = (false, false);
        for header in headers {
            let entries = header.dynamic(endian, &data)?.unwrap_or_default();
            is_audited |= entries.iter().any(|it| matches!(it.tag(endian), DT_AUDIT | DT_DEPAUDIT));
        }
        let table = file.elf_section_table().dynamic_table(endian, &data)?;
        for entry in table.iter().filter(|entry| entry.tag == DT_NEEDED) {
            needs_libuv |= table.string(entry)? == b"libuv.so.1";
        }
        let (mut imports, mut exports) = (BTreeSet::new(), BTreeSet::new());
        // One read of all the names is far quicker than one for each.
        let names = file.section_by_name(".dynstr").and_then(|it| it.data().ok());
        if names.is_none_or(|names| memchr::memmem::find(names, b"uv_").is_some()) {
            for symbol in file.dynamic_symbols() {
                match symbol.name().ok().filter(|name| name.starts_with("uv_")) {
                    Some(name) if !symbol.is_undefined() => _ = exports.insert(name.into()),
                    Some(name) if !symbol.is_weak() => _ = imports.insert(name.into()),
                    _ => {}
                }
            }
        }
        let (path, architecture) = (path.into(), file.architecture());
        Ok(Elf { path, architecture, interpreter, needs_libuv, is_audited, imports, exports, data })
    }

    /// Whether `text` is among its constants, which outlast stripping.
    fn mentions(&self, text: &str) -> bool {
        let Ok(file) = object::File::parse(&self.data) else { return false };
        let constants = file.section_by_name(".rodata").and_then(|it| it.data().ok());
        constants.is_some_and(|it| memchr::memmem::find(it, text.as_bytes()).is_some())
    }

    /// Whether uvrs is compiled into it.
    pub fn contains_uvrs(&self) -> bool {
        self.mentions(uvrs_core::diagnostics::SIGNATURE)
    }

    /// Whether a libuv is compiled into it.
    pub fn contains_libuv(&self) -> bool {
        self.exports.contains("uv_run")
            || (self.mentions("EAI_BADHINTS") && self.mentions("UV_THREADPOOL_SIZE"))
            || object::File::parse(&self.data).is_ok_and(|file| {
                file.symbol_by_name("uv_run").is_some_and(|symbol| !symbol.is_undefined())
            })
    }
}
