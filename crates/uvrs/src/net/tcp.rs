//! TCP for tasks.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use super::lookup::first_working;
use super::{Endpoint, connected, lookup_host};
use crate::io::{AsyncListener, AsyncStream};
use crate::time::sleep;
use crate::{Keepalive, Loop, Tcp, TcpOptions};

/// How long one address is given before the next is tried as well, as RFC 8305 recommends.
const HEAD_START: Duration = Duration::from_millis(250);

/// A TCP connection. Reading and writing are [`AsyncStream`]'s.
///
/// ```
/// use uvrs::net::{TcpListener, TcpStream};
/// use uvrs::prelude::*;
///
/// uvrs::block_on(async {
///     let listener = TcpListener::bind("127.0.0.1:0").await?;
///     let mut client = TcpStream::connect(("localhost", listener.local_addr()?.port())).await?;
///     listener.accept().await?.write_all(b"hello").await?;
///
///     let mut greeting = String::new();
///     client.read_to_string(&mut greeting).await?;
///     assert_eq!(greeting, "hello");
///     Ok::<(), std::io::Error>(())
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub type TcpStream = AsyncStream<Tcp>;

/// A TCP socket that takes connections. See [`TcpStream`] for an example.
pub type TcpListener = AsyncListener<Tcp>;

impl TcpListener {
    /// Listens on the first address of `endpoint` that can be bound; port 0 picks a free one.
    pub async fn bind(endpoint: impl Into<Endpoint>) -> io::Result<TcpListener> {
        TcpListener::bind_with(endpoint, &TcpOptions::new()).await
    }

    /// As [`TcpListener::bind`], with options.
    pub async fn bind_with(
        endpoint: impl Into<Endpoint>,
        options: &TcpOptions,
    ) -> io::Result<Self> {
        let listen = async |address| options.listen(&Loop::current(), address);
        first_working(endpoint, listen).await.map(TcpListener::from)
    }

    /// The address that the listener is on.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.handle().local_addr()
    }
}

impl TcpStream {
    /// Connects to the first address of `endpoint` that answers. Each is tried as soon as the one
    /// before has failed or has had 250 ms. If all fail, the error is the last one's.
    ///
    /// Dropping the future cancels the attempts.
    pub async fn connect(endpoint: impl Into<Endpoint>) -> io::Result<TcpStream> {
        TcpStream::connect_with(endpoint, &TcpOptions::new()).await
    }

    /// As [`TcpStream::connect`], with options.
    pub async fn connect_with(
        endpoint: impl Into<Endpoint>,
        options: &TcpOptions,
    ) -> io::Result<Self> {
        let dial = |address: SocketAddr| {
            connected(move |lp, it| options.connect(lp, address, |_, stream| it.give(stream)))
        };
        let addresses = lookup_host(endpoint).await?;
        if addresses.len() < 2 {
            return first_working(addresses, async |address| dial(address).await).await;
        }
        let mut untried = addresses.into_iter();
        let mut attempts = Vec::new();
        let mut head_start = None;
        std::future::poll_fn(|cx| {
            loop {
                if head_start.is_none()
                    && let Some(address) = untried.next()
                {
                    attempts.push(Box::pin(dial(address)));
                    head_start = Some(sleep(HEAD_START));
                }
                let ended = attempts.iter_mut().enumerate().find_map(|(index, attempt)| {
                    let Poll::Ready(result) = attempt.as_mut().poll(cx) else { return None };
                    Some((index, result))
                });
                match ended {
                    Some((index, Err(_))) if attempts.len() + untried.len() > 1 => {
                        drop(attempts.remove(index));
                    }
                    Some((_, result)) => return Poll::Ready(result),
                    None if head_start
                        .as_mut()
                        .is_some_and(|it| Pin::new(it).poll(cx).is_ready()) => {}
                    None => return Poll::Pending,
                }
                head_start = None;
            }
        })
        .await
    }

    /// This end's address.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.handle().local_addr()
    }

    /// The other end's address.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.handle().peer_addr()
    }

    /// Sends small writes without waiting for earlier ones to be acknowledged.
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.handle().set_nodelay(nodelay)
    }

    /// Probes the connection when it is quiet, so that a dead peer becomes an error.
    pub fn set_keepalive(&self, keepalive: Option<Keepalive>) -> io::Result<()> {
        self.handle().set_keepalive(keepalive)
    }
}
