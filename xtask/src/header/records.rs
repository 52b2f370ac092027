//! Structs and unions.

use anyhow::{Context, Result};

use super::declaration::{comment, declare, name};
use super::definitions::describe::{Field, Kind, Record};
use super::definitions::{ALL_RECORDS, HANDLE_TYPES, REQUEST_TYPES};

/// Macros for the fields that structs share: the struct that ends with them, and the macro's name.
/// One that continues another comes after it.
const SHARED: &[(&str, &str)] = &[
    ("uv_req_t", "UV_REQ_FIELDS"),
    ("uv_handle_t", "UV_HANDLE_FIELDS"),
    ("uv_stream_t", "UV_STREAM_FIELDS"),
];

fn all() -> impl Iterator<Item = &'static Record> {
    ALL_RECORDS.iter().copied().flatten()
}

fn find(name: &str) -> Option<&'static Record> {
    all().find(|record| record.name == name)
}

/// The typedefs of tagged structs, so that anything after them can point to any of them.
pub fn names() -> String {
    let typedef =
        |record: &Record| Some(format!("typedef struct {} {};\n", record.tag?, record.name));
    all().filter_map(typedef).collect::<String>() + "\n"
}

/// The structs that cannot be named before they are defined. None of them holds a callback type.
pub fn untagged() -> Result<String> {
    in_order(|record| record.tag.is_none())
}

/// The other structs, and the unions that have room for any of them.
pub fn tagged() -> Result<String> {
    let mut text = String::new();
    for (index, (last, group)) in SHARED.iter().enumerate() {
        let record = find(last).context("a shared group has no struct")?;
        let (_, own) = split_shared(record, &SHARED[..index]);
        let lines: String =
            members(own, "  ")?.lines().map(|line| format!(" \\\n{line}")).collect();
        text += &format!("/* What `{last}` passes on to the structs that extend it. */\n");
        text += &format!("#define {group}{lines}\n\n");
    }
    text += &in_order(|record| record.tag.is_some())?;
    Ok(text + &any("handle", HANDLE_TYPES) + &any("req", REQUEST_TYPES))
}

/// Defines the chosen structs, each after those that it holds.
fn in_order(chosen: fn(&Record) -> bool) -> Result<String> {
    fn visit(record: &'static Record, order: &mut Vec<&'static Record>) {
        if !order.iter().any(|earlier| earlier.name == record.name) {
            for field in record.fields {
                let element = field.source.split(['[', ';']).find(|part| !part.is_empty());
                element.and_then(find).into_iter().for_each(|held| visit(held, order));
            }
            order.push(record);
        }
    }
    let mut order = Vec::new();
    all().for_each(|record| visit(record, &mut order));
    let named = order.into_iter().filter(|record| record.member_of.is_none());
    named.filter(|record| chosen(record)).map(define).collect()
}

fn define(record: &Record) -> Result<String> {
    let (groups, own) = split_shared(record, SHARED);
    let body = groups + &members(own, "  ").with_context(|| format!("in `{}`", record.name))?;
    let (docs, keyword, name) = (comment(record.docs, ""), record.keyword, record.name);
    Ok(match record.tag {
        None if name.ends_with("_t") => format!("{docs}typedef {keyword} {{\n{body}}} {name};\n\n"),
        tag => format!("{docs}{keyword} {} {{\n{body}}};\n\n", tag.unwrap_or(name)),
    })
}

/// The lines that use those of `groups` that a struct starts with, and the fields after them.
fn split_shared(record: &Record, groups: &[(&str, &str)]) -> (String, &'static [Field]) {
    let outline = |fields: &[Field]| fields.iter().map(|f| (f.name, f.source)).collect::<Vec<_>>();
    let (mut lines, mut covered) = (String::new(), 0);
    for (last, group) in groups {
        let shared = find(last).map_or(&[][..], |base| base.fields);
        if outline(record.fields).starts_with(&outline(shared)) {
            lines += &format!("  {group}\n");
            covered = shared.len();
        }
    }
    (lines, &record.fields[covered..])
}

fn members(fields: &[Field], indent: &str) -> Result<String> {
    let member = |field: &Field| {
        let declaration = match find(field.source).filter(|held| held.member_of.is_some()) {
            Some(unnamed) => {
                let body = members(unnamed.fields, &format!("{indent}  "))?;
                format!("{} {{\n{body}{indent}}} {}", unnamed.keyword, name(field.name))
            }
            None => declare(&syn::parse_str(field.source)?, name(field.name))?,
        };
        Ok(format!("{}{indent}{declaration};\n", comment(field.docs, indent)))
    };
    fields.iter().map(member).collect()
}

fn any(base: &str, kinds: &[Kind]) -> String {
    let member = |kind: &Kind| format!("  uv_{0}_t {0};\n", kind.name.to_string_lossy());
    let members: String = kinds.iter().map(member).collect();
    format!("/* Room for any kind of `uv_{base}_t`. */\nunion uv_any_{base} {{\n{members}}};\n\n")
}
