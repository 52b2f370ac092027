//! File operations. Each runs at once if it has no callback, and otherwise ends on its loop.

mod dir;
mod file;
mod path;
mod request;
mod run;
mod stat;
