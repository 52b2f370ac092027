//! Test data, as the C programs have it: bytes that can be checked on arrival, files and sockets.

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4, TcpListener, TcpStream, UdpSocket};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// An echo or ping-pong message.
pub const MESSAGE_BYTES: usize = 64;
/// Writes or datagrams in a burst.
pub const BURST_LENGTH: usize = 32;
pub const SMALL_FILE_BYTES: usize = 1000;
/// The largest single write, and a receive buffer.
pub const CHUNK_BYTES: usize = 65_536;
pub const MIB: usize = 1 << 20;
pub const STREAMED_BYTES: usize = 16 * MIB;
pub const RESTARTS_PER_TURN: usize = 256;
/// 127.0.0.1, with the port left to the kernel.
pub const LOOPBACK: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0));

/// A prime, so that a lost, repeated or swapped message does not go unnoticed.
const PERIOD: usize = 251;

static PATTERN: [u8; PERIOD + CHUNK_BYTES] = {
    let (mut bytes, mut at) = ([0; PERIOD + CHUNK_BYTES], 0);
    while at < bytes.len() {
        bytes[at] = 1 + (at % PERIOD) as u8;
        at += 1;
    }
    bytes
};

/// At most `CHUNK_BYTES` of an endless test stream.
pub fn pattern(offset: usize, length: usize) -> &'static [u8] {
    &PATTERN[offset % PERIOD..][..length]
}

pub fn check_pattern(bytes: &[u8], offset: usize) {
    for (index, chunk) in bytes.chunks(CHUNK_BYTES).enumerate() {
        assert!(chunk == pattern(offset + index * CHUNK_BYTES, chunk.len()), "wrong bytes");
    }
}

/// Checks that `bytes` are the `length` bytes of the test stream at `offset`.
pub fn check_message(bytes: &[u8], offset: usize, length: usize) {
    assert_eq!(bytes.len(), length);
    check_pattern(bytes, offset);
}

pub fn check_file(path: &Path, length: usize) {
    check_message(&std::fs::read(path).unwrap(), 0, length);
}

/// Repeatable pseudo-random choices.
#[derive(Default)]
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (((self.0 >> 32) * bound as u64) >> 32) as usize
    }

    /// A delay that outlasts a measurement of `duration`.
    pub fn long_delay(&mut self, duration: Duration) -> Duration {
        duration + duration + Duration::from_millis(30_000 + self.below(30_000) as u64)
    }

    pub fn short_delay(&mut self) -> Duration {
        Duration::from_millis(1 + self.below(20) as u64)
    }
}

pub fn scratch_path(name: &str) -> &'static Path {
    PathBuf::leak(std::env::current_dir().unwrap().join(name))
}

/// Creates a file from the start of the test stream.
pub fn create_file(name: &str, length: usize) -> &'static Path {
    use std::io::Write;
    let mut file = std::fs::File::create_new(name).unwrap();
    for at in (0..length).step_by(CHUNK_BYTES) {
        file.write_all(pattern(at, CHUNK_BYTES.min(length - at))).unwrap();
    }
    scratch_path(name)
}

pub fn create_files(count: usize, length: usize) -> Vec<&'static Path> {
    (0..count).map(|number| create_file(&format!("entry{number}"), length)).collect()
}

pub fn check_entry(name: &std::ffi::OsStr) {
    assert!(name.as_encoded_bytes().starts_with(b"entry"));
}

/// Makes that many MiB resident for the rest of the run.
pub fn occupy(mebibytes: usize) {
    std::hint::black_box(vec![1_u8; mebibytes * MIB].leak());
}

/// The two ends of a new TCP connection, which neither block nor delay.
pub fn tcp_pair() -> [TcpStream; 2] {
    let listener = TcpListener::bind(LOOPBACK).unwrap();
    let near = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let ends = [near, listener.accept().unwrap().0];
    for end in &ends {
        end.set_nodelay(true).and(end.set_nonblocking(true)).unwrap();
    }
    ends
}

/// Two connected local sockets that do not block.
pub fn pipe_pair() -> [UnixStream; 2] {
    let ends: [_; 2] = UnixStream::pair().unwrap().into();
    ends.iter().for_each(|end| end.set_nonblocking(true).unwrap());
    ends
}

/// A UDP socket that is not read during the run, so that the kernel drops what it has no room for.
pub struct Sink(UdpSocket);

impl Sink {
    pub fn open() -> (Sink, SocketAddr) {
        let socket = UdpSocket::bind(LOOPBACK).unwrap();
        let address = socket.local_addr().unwrap();
        (Sink(socket), address)
    }

    pub fn check_first_burst(&self, bytes: usize) {
        let mut buffer = vec![0; CHUNK_BYTES];
        for number in 0..BURST_LENGTH {
            let count = self.0.recv(&mut buffer).unwrap();
            check_message(&buffer[..count], number, bytes);
        }
    }
}
