//! File operations.

mod stat;
