//! Holds `uv.h` against the Rust definitions. With `UV_PREFIX=DIR`, it is `DIR/include/uv.h`.

#![cfg(target_os = "linux")]

mod toolchain;

use std::fs;

use uv::abi::describe::{Kind, Record};
use uv::abi::{ALL_CONSTANTS, ALL_RECORDS, HANDLE_TYPES, REQUEST_TYPES, UV_ERRNO_MAX};
use uvrs_sys::Error;

/// A C expression, and the value that Rust has for it.
type Fact = (String, i64);

fn check(flags: &[&str], facts: &[Fact]) {
    let mut code = String::from("#include <uv.h>\n");
    for (index, (expression, value)) in facts.iter().enumerate() {
        // The compiler quotes the line of any array whose size is negative.
        code += &format!("typedef char fact_{index}[({expression}) == {value} ? 1 : -1];\n");
    }
    let source = tempfile::NamedTempFile::with_suffix(".c").unwrap();
    fs::write(&source, code).unwrap();
    let mut compiler = toolchain::compiler();
    if let Err(said) =
        toolchain::compile(compiler.arg("-fsyntax-only").args(flags).arg(source.path()))
    {
        panic!("{said}");
    }
}

fn layout(record: &Record) -> Vec<Fact> {
    let ty = match record.member_of {
        Some((outer, member)) => format!("__typeof__((({outer}*) 0)->{member})"),
        None if record.name.ends_with("_t") => record.name.into(),
        None => format!("{} {}", record.keyword, record.name),
    };
    let mut facts =
        vec![(format!("sizeof({ty})"), record.size), (format!("__alignof__({ty})"), record.align)];
    facts.extend(record.tag.map(|tag| (format!("sizeof(struct {tag})"), record.size)));
    for field in record.fields {
        let name = field.name.trim_end_matches('_');
        facts.push((format!("offsetof({ty}, {name})"), field.offset));
        facts.push((format!("sizeof((({ty}*) 0)->{name})"), field.size));
    }
    facts.into_iter().map(|(expression, value)| (expression, value as i64)).collect()
}

fn facts() -> Vec<Fact> {
    let largest = |kinds: &[Kind]| kinds.iter().map(|kind| kind.size).max().unwrap() as i64;
    let mut facts = vec![
        ("sizeof(union uv_any_handle)".into(), largest(HANDLE_TYPES)),
        ("sizeof(union uv_any_req)".into(), largest(REQUEST_TYPES)),
        ("sizeof(uv_barrier_t)".into(), size_of::<uv::abi::uv_barrier_t>() as i64),
        ("sizeof(uv_sem_t)".into(), size_of::<uv::abi::uv_sem_t>() as i64),
        ("sizeof(uv_cond_t)".into(), size_of::<uv::abi::uv_cond_t>() as i64),
        ("UV_ERRNO_MAX".into(), UV_ERRNO_MAX.into()),
    ];
    facts.extend(ALL_RECORDS.iter().copied().flatten().flat_map(layout));
    let constants = ALL_CONSTANTS.iter().copied().flatten().flat_map(|group| group.members);
    facts.extend(constants.map(|constant| (constant.name.into(), constant.value)));
    facts.extend(Error::ALL.iter().map(|e| (format!("UV_{}", e.name()), e.code().into())));
    facts
}

#[test]
fn layouts_and_constants_are_the_same_in_c() {
    check(&["-D_GNU_SOURCE"], &facts());
}

#[test]
fn strict_standard_modes_change_nothing_and_give_no_warning() {
    for standard in ["-std=c89", "-std=c11"] {
        check(&[standard, "-Wextra", "-pedantic", "-Wstrict-prototypes", "-Wundef"], &facts());
    }
}
