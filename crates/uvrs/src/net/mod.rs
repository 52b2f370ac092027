//! Sockets, pipes and name lookups for tasks.
//!
//! The types at the root of the crate with the same names are these with callbacks, and each
//! converts to its async form with `From`.

mod lookup;
mod per_core;
mod pipe;
mod tcp;
mod udp;

use std::io;

pub use self::lookup::{Endpoint, lookup_addr, lookup_host};
pub use self::per_core::PerCore;
pub use self::pipe::{Pipe, PipeListener};
pub use self::tcp::{TcpListener, TcpStream};
pub use self::udp::UdpSocket;
use crate::io::AsyncStream;
use crate::task::{Answer, Reply};
use crate::{Handle, Loop, Stream};

/// Awaits the connect that `start` begins, and cancels it if the future is dropped.
async fn connected<K: 'static>(
    start: impl FnOnce(&Loop, Answer<Stream<K>>) -> Handle,
) -> io::Result<AsyncStream<K>> {
    struct Attempt(Option<Handle>);
    impl Drop for Attempt {
        fn drop(&mut self) {
            self.0.iter().for_each(Handle::close);
        }
    }
    let mut attempt = Attempt(None);
    let stream = Reply::to(|answer| attempt.0 = Some(start(&Loop::current(), answer))).await?;
    attempt.0 = None;
    Ok(stream.into())
}
