//! Streams of bytes for tasks: what TCP connections, pipes and terminals share.
//!
//! They implement the traits of `futures-io`, so they work with the libraries built on those. The
//! methods, such as `read` and `write_all`, come with the [prelude](crate::prelude).

mod listener;
mod standard;
mod stream;

#[doc(no_inline)]
pub use futures_io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};
#[doc(no_inline)]
pub use futures_lite::io::{BufReader, BufWriter, copy};

pub use self::listener::AsyncListener;
pub use self::standard::{stderr, stdin, stdout};
pub use self::stream::{AsyncStream, ReadHalf, WriteHalf};
