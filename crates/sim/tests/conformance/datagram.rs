//! UDP. Loopback loses none of a few small datagrams, and keeps one sender's in order.

use std::io::ErrorKind;
use std::net::SocketAddr;

use uvrs::{Code, Hook, Loop, UdpSocket};

use crate::ANY_PORT;
use crate::log::{Log, code};

fn bound(lp: &Loop) -> (UdpSocket, SocketAddr) {
    let socket = UdpSocket::bind(lp, ANY_PORT).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

/// Runs the loop until `socket` has received `count` datagrams.
fn receive(socket: &UdpSocket, count: usize) -> Vec<(Vec<u8>, SocketAddr)> {
    let [log, inner] = Log::shared();
    let receiving = socket.recv_start(move |socket, datagram| {
        inner.push(datagram.map(|it| (it.data.to_vec(), it.from)).unwrap());
        if inner.len() == count {
            socket.recv_stop();
        }
    });
    receiving.unwrap();
    socket.event_loop().run();
    log.take()
}

pub fn datagrams_keep_their_bounds_and_name_their_sender(lp: &Loop) {
    let ((sender, from), (receiver, to)) = (bound(lp), bound(lp));
    let sent = [3, 0, 1200, 1200, 1, 9000].map(|length| (vec![length as u8; length], from));
    for (bytes, _) in &sent {
        sender.send_to(bytes.clone(), to, |_, sent| sent.unwrap());
    }
    assert_eq!(receive(&receiver, sent.len()), sent);
}

pub fn a_long_datagram_is_cut_to_the_buffer(lp: &Loop) {
    let ((socket, address), [log, inner]) = (bound(lp), Log::shared());
    socket.send_to("abcdef", address, |_, sent| sent.unwrap());
    Hook::idle(lp, move |hook| match socket.try_recv(&mut [0; 4]) {
        Ok(datagram) => {
            inner.push((datagram.data.to_vec(), datagram.truncated));
            hook.stop();
        }
        Err(error) => assert_eq!(error.kind(), ErrorKind::WouldBlock),
    });
    lp.run();
    assert_eq!(log.take(), [(b"abcd".to_vec(), true)]);
}

pub fn a_datagram_that_is_too_long_fails_alone(lp: &Loop) {
    let ((socket, address), [log]) = (bound(lp), Log::shared());
    for length in [1, 2, 70_000, 3] {
        let log = log.clone();
        socket.send_to(vec![0; length], address, move |_, sent| log.push(code(sent)));
    }
    let lengths: Vec<_> = receive(&socket, 3).iter().map(|(bytes, _)| bytes.len()).collect();
    assert_eq!(lengths, [1, 2, 3]);
    assert_eq!(log.take(), [None, None, Some(Code::EMSGSIZE), None]);
}

pub fn a_connected_socket_hears_only_its_peer(lp: &Loop) {
    let ((socket, address), (peer, from), (stranger, _)) = (bound(lp), bound(lp), bound(lp));
    socket.connect(from).unwrap();
    assert_eq!(socket.peer_addr().unwrap(), from);
    stranger.send_to("stranger", address, move |_, sent| {
        sent.unwrap();
        peer.send_to("peer", address, |_, sent| sent.unwrap());
    });
    assert_eq!(receive(&socket, 1), [(b"peer".to_vec(), from)]);
}

pub fn a_connected_socket_hears_that_nobody_is_there(lp: &Loop) {
    // The peer keeps its port from other tests, and listens only to itself.
    let ((socket, _), (peer, deaf), [log, inner]) = (bound(lp), bound(lp), Log::shared());
    peer.connect(deaf).unwrap();
    socket.connect(deaf).unwrap();
    let receiving = socket.recv_start(move |socket, datagram| {
        inner.push(code(datagram));
        socket.close();
    });
    receiving.unwrap();
    socket.send("anyone?", |_, sent| sent.unwrap());
    lp.run();
    assert_eq!(log.take(), [Some(Code::ECONNREFUSED)]);
}

pub fn a_datagram_port_that_is_taken_is_refused(lp: &Loop) {
    let (_socket, address) = bound(lp);
    assert_eq!(code(UdpSocket::bind(lp, address)), Some(Code::EADDRINUSE));
}
