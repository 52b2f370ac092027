//! The macros that define the ABI. Each also describes what it defined, for the header and for the
//! test that holds a header against these layouts.

use std::ffi::{CStr, c_int};

/// A struct or a union.
pub struct Record {
    pub docs: &'static [&'static str],
    /// `struct` or `union`.
    pub keyword: &'static str,
    pub name: &'static str,
    /// The C tag, if it has one beside its name.
    pub tag: Option<&'static str>,
    /// For a type that C leaves unnamed, a struct that holds it and the member that does.
    pub member_of: Option<(&'static str, &'static str)>,
    pub size: usize,
    pub align: usize,
    pub fields: &'static [Field],
}

/// A member of a [`Record`].
pub struct Field {
    pub docs: &'static [&'static str],
    pub name: &'static str,
    /// The type, as Rust source.
    pub source: &'static str,
    pub offset: usize,
    pub size: usize,
}

/// Constants that belong together.
pub struct Constants {
    pub docs: &'static [&'static str],
    /// How C declares them: `typedef` or `enum` with a name, `enum` without one, or `define`.
    pub form: &'static str,
    pub name: Option<&'static str>,
    pub members: &'static [Constant],
}

/// One of a group of [`Constants`].
pub struct Constant {
    pub docs: &'static [&'static str],
    pub name: &'static str,
    /// The value, as Rust source.
    pub source: &'static str,
    pub value: i64,
}

/// A row of the table of handle types or of request types.
pub struct Kind {
    pub code: c_int,
    /// The name of the constant, such as `UV_NAMED_PIPE`.
    pub constant: &'static str,
    /// The short name, such as `pipe`.
    pub name: &'static CStr,
    pub size: usize,
}

/// Defines structs and unions, and `RECORDS`.
///
/// After the name come `as TAG` or `in OUTER.MEMBER` (see [`Record`]), and then `: handle`,
/// `: stream` or `: request` to start with the fields that those share.
macro_rules! records {
    ($(
        $(#[doc = $doc:literal])*
        $keyword:ident $name:ident $(as $tag:ident)? $(in $outer:ident.$member:ident)?
        $(: $base:ident)? { $($fields:tt)* }
    )*) => {
        $(record! {
            $($base)? [
                $(#[doc = $doc])* $keyword $name,
                optional!($(stringify!($tag))?),
                optional!($((stringify!($outer), stringify!($member)))?)
            ]
            $($fields)*
        })*

        pub(super) const RECORDS: &[super::describe::Record] = &[$($name::RECORD),*];
    };
}

macro_rules! record {
    (handle $head:tt $($fields:tt)*) => {
        record! {
            $head
            /// The caller's own; never touched.
            data: *mut c_void,
            /// The loop that runs the handle.
            loop_: *mut uv_loop_t,
            /// Which kind of handle this is.
            type_: uv_handle_type,
            close_cb: uv_close_cb,
            handle_queue: uv__queue,
            u: uv_handle_u,
            next_closing: *mut uv_handle_t,
            flags: c_uint,
            $($fields)*
        }
    };
    (stream $head:tt $($fields:tt)*) => {
        record! {
            handle $head
            /// How many bytes are waiting to be written.
            write_queue_size: usize,
            alloc_cb: uv_alloc_cb,
            read_cb: uv_read_cb,
            connect_req: *mut uv_connect_t,
            shutdown_req: *mut uv_shutdown_t,
            io_watcher: uv__io_t,
            write_queue: uv__queue,
            write_completed_queue: uv__queue,
            connection_cb: uv_connection_cb,
            delayed_error: c_int,
            accepted_fd: c_int,
            queued_fds: *mut c_void,
            $($fields)*
        }
    };
    (request $head:tt $($fields:tt)*) => {
        record! {
            $head
            /// The caller's own; never touched.
            data: *mut c_void,
            /// Which kind of request this is.
            type_: uv_req_type,
            reserved: [*mut c_void; 6],
            $($fields)*
        }
    };
    (
        [$(#[doc = $doc:literal])* $keyword:ident $name:ident, $tag:expr, $member_of:expr]
        $($(#[doc = $field_doc:literal])* $field:ident: $type:ty,)*
    ) => {
        $(#[doc = $doc])*
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub $keyword $name {
            $($(#[doc = $field_doc])* pub $field: $type,)*
        }

        impl $name {
            const RECORD: super::describe::Record = super::describe::Record {
                docs: &[$($doc),*],
                keyword: stringify!($keyword),
                name: stringify!($name),
                tag: $tag,
                member_of: $member_of,
                size: size_of::<$name>(),
                align: align_of::<$name>(),
                fields: &[$(super::describe::Field {
                    docs: &[$($field_doc),*],
                    name: stringify!($field),
                    source: stringify!($type),
                    offset: std::mem::offset_of!($name, $field),
                    size: size_of::<$type>(),
                }),*],
            };
        }
    };
}

/// Defines groups of integer constants, an alias for each group with a name, and `CONSTANTS`.
macro_rules! constants {
    ($(
        $(#[doc = $doc:literal])*
        $form:ident $($name:ident)?: $type:ty {
            $($(#[doc = $member_doc:literal])* $member:ident = $value:expr,)*
        }
    )*) => {
        $(
            alias! { $(#[doc = $doc])* $($name)? = $type }
            $($(#[doc = $member_doc])* pub const $member: $type = $value;)*
        )*

        pub(super) const CONSTANTS: &[super::describe::Constants] = &[$(super::describe::Constants {
            docs: &[$($doc),*],
            form: stringify!($form),
            name: optional!($(stringify!($name))?),
            members: &[$(super::describe::Constant {
                docs: &[$($member_doc),*],
                name: stringify!($member),
                source: stringify!($value),
                value: $member as i64,
            }),*],
        }),*];
    };
}

/// Defines the enum of handle types or request types, and the table of those that have a struct.
macro_rules! kinds {
    (
        $(#[doc = $doc:literal])* $name:ident in $table:ident;
        $none:ident = 0;
        $($kind:ident = $code:literal, $short:literal, $record:ident;)*
        ..
        $($rest:ident = $rest_code:literal;)*
    ) => {
        constants! {
            $(#[doc = $doc])*
            typedef $name: c_int { $none = 0, $($kind = $code,)* $($rest = $rest_code,)* }
        }

        #[doc = concat!("Each [`", stringify!($name), "`] that has a struct.")]
        pub const $table: &[super::describe::Kind] = &[$(super::describe::Kind {
            code: $kind,
            constant: stringify!($kind),
            name: $short,
            size: size_of::<$record>(),
        }),*];
    };
}

macro_rules! alias {
    ($(#[doc = $doc:literal])* = $type:ty) => {};
    ($(#[doc = $doc:literal])* $name:ident = $type:ty) => {
        $(#[doc = $doc])* pub type $name = $type;
    };
}

macro_rules! optional {
    () => {
        None
    };
    ($value:expr) => {
        Some($value)
    };
}
