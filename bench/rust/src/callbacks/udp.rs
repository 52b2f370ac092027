//! Datagrams between unconnected sockets.

use std::cell::Cell;
use std::net::SocketAddr;

use uvrs::{Loop, UdpSocket};

use super::{Watch, advance, count_or_stop, counter, run_measured};
use crate::fixture::{BURST_LENGTH, LOOPBACK, Sink, check_message, pattern};

/// Numbered datagrams of one size, of which few enough are in flight that none is dropped.
#[derive(Clone, Copy)]
struct Flow {
    bytes: usize,
    sent: &'static Cell<usize>,
    received: &'static Cell<usize>,
}

impl Flow {
    fn new(bytes: usize) -> Flow {
        Flow { bytes, sent: counter(), received: counter() }
    }

    /// Calls `then` once the last has been sent.
    fn send(
        self,
        from: &UdpSocket,
        count: usize,
        to: SocketAddr,
        then: impl FnOnce(&UdpSocket) + 'static,
    ) {
        let next = || pattern(advance(self.sent, 1), self.bytes);
        (1..count).for_each(|_| from.send_to(next(), to, |_, sent| sent.unwrap()));
        from.send_to(next(), to, |socket, sent| sent.map(|()| then(socket)).unwrap());
    }

    /// Opens a socket that checks each datagram, and gives `then` its sender.
    fn receiver(self, lp: &Loop, then: impl Fn(&UdpSocket, SocketAddr) + 'static) -> UdpSocket {
        let socket = UdpSocket::bind(lp, LOOPBACK).unwrap();
        let receiving = socket.recv_start(move |socket, datagram| {
            let datagram = datagram.unwrap();
            check_message(datagram.data, advance(self.received, 1), self.bytes);
            then(socket, datagram.from);
        });
        receiving.map(|()| socket).unwrap()
    }
}

pub fn ping_pong(lp: &Loop, bytes: usize, watch: Watch) {
    let flow = Flow::new(bytes);
    let server = flow.receiver(lp, move |server, from| flow.send(server, 1, from, |_| {}));
    let client = flow.receiver(lp, move |client, from| {
        count_or_stop(client.event_loop(), 1, watch);
        flow.send(client, 1, from, |_| {});
    });
    flow.send(&client, 1, server.local_addr().unwrap(), |_| {});
    run_measured(lp, watch);
}

pub fn burst(lp: &Loop, bytes: usize, watch: Watch) {
    let (flow, client) = (Flow::new(bytes), UdpSocket::bind(lp, LOOPBACK).unwrap());
    let (sender, address) = (client.clone(), &*Box::leak(Box::new(Cell::new(LOOPBACK))));
    let server = flow.receiver(lp, move |server, _| {
        if flow.received == flow.sent {
            count_or_stop(server.event_loop(), BURST_LENGTH, watch);
            flow.send(&sender, BURST_LENGTH, address.get(), |_| {});
        }
    });
    address.set(server.local_addr().unwrap());
    flow.send(&client, BURST_LENGTH, address.get(), |_| {});
    run_measured(lp, watch);
}

pub fn send(lp: &Loop, bytes: usize, watch: Watch) {
    fn send_burst(flow: Flow, client: &UdpSocket, to: SocketAddr, watch: Watch) {
        flow.send(client, BURST_LENGTH, to, move |client| {
            if watch.count(BURST_LENGTH as u64) {
                send_burst(flow, client, to, watch);
            }
        });
    }
    let (sink, address) = Sink::open();
    send_burst(Flow::new(bytes), &UdpSocket::bind(lp, LOOPBACK).unwrap(), address, watch);
    run_measured(lp, watch);
    sink.check_first_burst(bytes);
}
