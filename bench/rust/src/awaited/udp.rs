//! Datagrams between unconnected sockets.

use std::net::SocketAddr;

use crate::fixture::{BURST_LENGTH, CHUNK_BYTES, Sink, check_message, pattern};
use crate::runtime::{Datagrams, Runtime};
use crate::stopwatch::Stopwatch;

/// A socket that sends and checks numbered datagrams of one size.
struct End<R: Runtime> {
    socket: R::Udp,
    address: SocketAddr,
    bytes: usize,
    buffer: Vec<u8>,
    sent: usize,
    received: usize,
}

impl<R: Runtime> End<R> {
    async fn open(bytes: usize) -> Self {
        let (socket, address) = R::Udp::open().await;
        End { socket, address, bytes, buffer: vec![0; CHUNK_BYTES], sent: 0, received: 0 }
    }

    fn next_message(&mut self) -> &'static [u8] {
        self.sent += 1;
        pattern(self.sent - 1, self.bytes)
    }

    async fn send(&mut self, to: SocketAddr) {
        let message = self.next_message();
        self.socket.send(message, to).await;
    }

    async fn send_burst(&mut self, to: SocketAddr) {
        let burst: [_; BURST_LENGTH] = std::array::from_fn(|_| self.next_message());
        self.socket.send_all(&burst, to).await;
    }

    async fn receive(&mut self) -> SocketAddr {
        let (count, from) = self.socket.receive(&mut self.buffer).await;
        check_message(&self.buffer[..count], self.received, self.bytes);
        self.received += 1;
        from
    }
}

pub async fn ping_pong<R: Runtime>(bytes: usize, watch: &'static Stopwatch) {
    let (mut client, mut server) = (End::<R>::open(bytes).await, End::<R>::open(bytes).await);
    let address = server.address;
    let _server = R::spawn(async move {
        loop {
            let from = server.receive().await;
            server.send(from).await;
        }
    });
    let round_trip = async move || {
        client.send(address).await;
        client.receive().await;
    };
    R::spawn(watch.repeat(1, round_trip)).await.unwrap();
}

pub async fn burst<R: Runtime>(bytes: usize, watch: &Stopwatch) {
    let (mut client, mut server) = (End::<R>::open(bytes).await, End::<R>::open(bytes).await);
    let burst = async || {
        client.send_burst(server.address).await;
        for _ in 0..BURST_LENGTH {
            server.receive().await;
        }
    };
    watch.repeat(BURST_LENGTH, burst).await;
}

pub async fn send<R: Runtime>(bytes: usize, watch: &Stopwatch) {
    let (mut client, (sink, address)) = (End::<R>::open(bytes).await, Sink::open());
    watch.repeat(BURST_LENGTH, async || client.send_burst(address).await).await;
    sink.check_first_burst(bytes);
}
