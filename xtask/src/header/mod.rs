//! `cargo xtask header`: writes `include/` from the Rust definitions in `crates/capi`.

mod constants;
pub mod declaration;
#[path = "../../../crates/capi/src/abi/mod.rs"]
#[allow(dead_code, unused_imports, reason = "only the descriptions are used here")]
pub mod definitions;
mod records;
pub mod source;

use anyhow::{Result, ensure};
use xshell::Shell;

use self::declaration::comment;
use self::source::{Item, Source};

#[derive(clap::Args)]
pub struct Options {
    /// Write nothing, and fail if a header is out of date.
    #[arg(long)]
    pub check: bool,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    for (name, guard, body) in headers(&Source::read()?)? {
        let path = format!("include/{name}");
        let text = format!(
            "/* Part of uvrs, written by `cargo xtask header` from crates/capi/src. Do not edit. */\n\n\
             #ifndef {guard}\n#define {guard}\n\n{}\n\n#endif\n",
            body.trim()
        );
        if sh.read_file(&path).is_ok_and(|old| old == text) {
            continue;
        }
        ensure!(!options.check, "{path} is out of date: run `cargo xtask header`");
        sh.write_file(&path, text)?;
    }
    Ok(())
}

/// The name, include guard and body of each header.
fn headers(source: &Source) -> Result<[(&'static str, &'static str, String); 3]> {
    let (version, others) = source.values.iter().partition(|item| item.topic == "version");
    let declarations = [
        section("Constants"),
        constants::maps(),
        constants::groups(false),
        list::<Vec<_>>(others),
        section("Types"),
        records::names(),
        list(&source.aliases),
        records::untagged()?,
        list(&source.callbacks),
        records::tagged()?,
        functions(&source.functions),
    ];
    let main = include_str!("frame.h").replace("@DECLARATIONS@", declarations.concat().trim());
    Ok([
        ("uv.h", "UV_H", main),
        ("uv/errno.h", "UV_ERRNO_H_", constants::error_numbers()),
        ("uv/version.h", "UV_VERSION_H", constants::groups(true) + &list::<Vec<_>>(version)),
    ])
}

fn section(title: &str) -> String {
    format!("/* {:=<93} */\n\n", format!("==== {title} "))
}

fn list<'a, I: IntoIterator<Item = &'a Item>>(items: I) -> String {
    items.into_iter().map(|item| format!("{}{}\n\n", comment(&item.docs, ""), item.code)).collect()
}

fn functions(functions: &[Item]) -> String {
    functions
        .chunk_by(|a, b| a.topic == b.topic)
        .map(|topic| section(&format!("Functions: {}", topic[0].topic)) + &list(topic))
        .collect()
}
