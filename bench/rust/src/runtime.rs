//! The runtimes that are compared, behind one trait so that each workload is written once.

use std::fmt::Debug;
use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;

use crate::http::answer;
use crate::stopwatch::Stopwatch;

/// An async runtime on one thread.
pub trait Runtime: 'static {
    fn block_on(future: impl Future<Output = ()>);

    fn spawn<T: Send + 'static>(
        future: impl Future<Output = T> + Send + 'static,
    ) -> impl Future<Output = Result<T, impl Debug>>;

    fn spawn_blocking<T: Send + 'static>(
        work: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = Result<T, impl Debug>>;

    fn yield_now() -> impl Future<Output = ()> + Send;

    fn sleep(delay: Duration) -> impl Future<Output = ()>;

    /// Starts a server like the `hyper_server` example's.
    fn serve_http(watch: &'static Stopwatch) -> SocketAddr;
}

fn listen() -> (SocketAddr, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    (listener.local_addr().unwrap(), listener)
}

pub struct Uvrs;

impl Runtime for Uvrs {
    fn block_on(future: impl Future<Output = ()>) {
        uvrs::block_on(future);
    }

    fn spawn<T: Send + 'static>(
        future: impl Future<Output = T> + Send + 'static,
    ) -> impl Future<Output = Result<T, impl Debug>> {
        uvrs::spawn(future)
    }

    fn spawn_blocking<T: Send + 'static>(
        work: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = Result<T, impl Debug>> {
        uvrs::task::spawn_blocking(work)
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        uvrs::task::yield_now()
    }

    fn sleep(delay: Duration) -> impl Future<Output = ()> {
        uvrs::time::sleep(delay)
    }

    fn serve_http(watch: &'static Stopwatch) -> SocketAddr {
        let (address, listener) = listen();
        let listener = uvrs::TcpListener::from_std(&uvrs::Loop::current(), listener).unwrap();
        let listener = uvrs::net::TcpListener::from(listener);
        uvrs::spawn(async move {
            loop {
                let stream = listener.accept().await.unwrap();
                uvrs::spawn(async move {
                    stream.set_nodelay(true)?;
                    let service = service_fn(move |request| answer(request, watch));
                    uvrs::hyper::server().serve_connection(uvrs::hyper::Io(stream), service).await
                });
            }
        });
        address
    }
}

/// tokio's current-thread runtime.
pub struct Tokio;

impl Runtime for Tokio {
    fn block_on(future: impl Future<Output = ()>) {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
            .block_on(future);
    }

    fn spawn<T: Send + 'static>(
        future: impl Future<Output = T> + Send + 'static,
    ) -> impl Future<Output = Result<T, impl Debug>> {
        tokio::spawn(future)
    }

    fn spawn_blocking<T: Send + 'static>(
        work: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = Result<T, impl Debug>> {
        tokio::task::spawn_blocking(work)
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        tokio::task::yield_now()
    }

    fn sleep(delay: Duration) -> impl Future<Output = ()> {
        tokio::time::sleep(delay)
    }

    fn serve_http(watch: &'static Stopwatch) -> SocketAddr {
        let (address, listener) = listen();
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        tokio::spawn(async move {
            loop {
                let (stream, _) = listener.accept().await.unwrap();
                tokio::spawn(async move {
                    stream.set_nodelay(true)?;
                    let mut server = auto::Builder::new(TokioExecutor::new());
                    server.http1().timer(TokioTimer::new()).http2().timer(TokioTimer::new());
                    let service = service_fn(move |request| answer(request, watch));
                    server.serve_connection(TokioIo::new(stream), service).await
                });
            }
        });
        address
    }
}
