//! TCP connections and local sockets. Each end of an echo is a task with a buffer of its own.

use futures_lite::future::zip;

use super::{in_flight, side_by_side};
use crate::fixture::*;
use crate::runtime::{Runtime, Stream};
use crate::stopwatch::{Stopwatch, anonymous_bytes};

const ECHO_BUFFER_BYTES: usize = 1024;

/// Reads and checks the test stream from `offset` up to `end`.
async fn expect(stream: &mut impl Stream, buffer: &mut Vec<u8>, mut offset: usize, end: usize) {
    while offset < end {
        let count = stream.receive(buffer).await;
        assert!(count > 0, "the stream ended");
        check_pattern(&buffer[..count], offset);
        offset += count;
    }
}

async fn serve(mut stream: impl Stream) {
    let mut buffer = vec![0; ECHO_BUFFER_BYTES];
    while let count @ 1.. = stream.receive(&mut buffer).await {
        stream.send_buffer(&mut buffer, count).await;
    }
}

async fn call(mut stream: impl Stream, watch: &Stopwatch) {
    let mut buffer = vec![0; ECHO_BUFFER_BYTES];
    for offset in (0..).step_by(MESSAGE_BYTES) {
        stream.send(pattern(offset, MESSAGE_BYTES)).await;
        expect(&mut stream, &mut buffer, offset, offset + MESSAGE_BYTES).await;
        if !watch.count(1) {
            break;
        }
    }
}

fn pairs<S>(count: usize, pair: impl Fn() -> [S; 2]) -> (Vec<S>, Vec<S>) {
    (0..count).map(|_| <(S, S)>::from(pair())).unzip()
}

pub async fn echo<R: Runtime, S: Stream>(
    connections: usize,
    pair: impl Fn() -> [S; 2],
    watch: &'static Stopwatch,
) {
    let (near, far) = pairs(connections, pair);
    watch.start();
    let clients = side_by_side::<R>(near.into_iter().map(|stream| call(stream, watch)));
    zip(side_by_side::<R>(far.into_iter().map(serve)), clients).await;
}

pub fn echo_threads<R: Runtime>(connections: usize, watch: &'static Stopwatch) {
    let (near, far) = pairs(connections, tcp_pair);
    let server = std::thread::spawn(|| {
        R::block_on(side_by_side::<R>(far.into_iter().map(R::adopt_tcp).map(serve)));
    });
    watch.start();
    R::block_on(side_by_side::<R>(near.into_iter().map(|it| call(R::adopt_tcp(it), watch))));
    server.join().unwrap();
}

pub async fn burst<S: Stream>(bytes: usize, pair: impl Fn() -> [S; 2], watch: &Stopwatch) {
    let [mut sender, mut receiver] = pair();
    let (mut buffer, mut start) = (vec![0; CHUNK_BYTES], 0);
    let burst = async || {
        let end = start + BURST_LENGTH * bytes;
        let send = async {
            for offset in (start..end).step_by(bytes) {
                sender.send(pattern(offset, bytes)).await;
            }
        };
        zip(send, expect(&mut receiver, &mut buffer, start, end)).await;
        start = end;
    };
    watch.repeat(BURST_LENGTH, burst).await;
}

pub async fn connect<R: Runtime>(callers: usize, watch: &'static Stopwatch) {
    let (listener, address) = R::listen().await;
    let _server = R::spawn(async move {
        loop {
            R::accept(&listener).await;
        }
    });
    let dial = async move |_| assert_eq!(R::connect(address).await.receive(&mut vec![0]).await, 0);
    in_flight::<R, _>(0..callers, watch, dial).await;
}

/// Each end writes and reads once, and then has a task that waits for more.
pub async fn idle_bytes<R: Runtime>(connections: usize, watch: &Stopwatch) {
    let (listener, address) = R::listen().await;
    let mut tasks = Vec::with_capacity(connections + 2);
    let mut before = 0.0;
    // Both ends are ours, so each call makes two connections. The first pays the fixed costs.
    for call in 0..=connections / 2 {
        let mut ends: [_; 2] = zip(R::connect(address), R::accept(&listener)).await.into();
        for end in &mut ends {
            end.send(pattern(0, 1)).await;
        }
        for mut end in ends {
            let mut buffer = vec![0; 2];
            expect(&mut end, &mut buffer, 0, 1).await;
            tasks.push(R::spawn(async move { end.receive(&mut buffer).await }));
        }
        R::yield_now().await;
        if call == 0 {
            before = anonymous_bytes();
        }
    }
    watch.settle((anonymous_bytes() - before) / connections as f64);
}
