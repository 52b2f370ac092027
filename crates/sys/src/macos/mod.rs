//! What only macOS has.

pub(crate) mod fresh;
pub(crate) mod machine;
