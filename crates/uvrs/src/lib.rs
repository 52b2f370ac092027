//! libuv's event loop in safe Rust.
//!
//! A [`Loop`] belongs to one thread. [`Handle`]s are long-lived (a [`Timer`], a [`TcpStream`]), and
//! call back for as long as they are active. Requests (a write, a file operation, a job for the
//! pool) call back exactly once, and never from inside the call that made them.
//!
//! ```
//! use std::time::Duration;
//!
//! let lp = uvrs::Loop::new()?;
//! lp.set_timeout(Duration::from_millis(5), |_| println!("timer"));
//! lp.queue_work(|| 6 * 7, |lp, answer| {
//!     lp.set_immediate(|_| println!("check phase"));
//!     lp.next_tick(move |_| println!("first: {answer:?}"));
//! });
//! lp.run();
//! # Ok::<(), std::io::Error>(())
//! ```

#![forbid(unsafe_code)]

mod callback;
mod dns;
mod error;
mod event_loop;
mod frontend;
pub mod fs;
mod handle;
mod hook;
mod immediate;
pub mod os;
#[cfg(unix)]
mod poll;
mod process;
mod queues;
mod random;
mod signal;
mod stream;
mod timer;
pub mod udp;
mod wake;
pub mod watch;
mod work;

pub use bytes::Bytes;
pub use dns::{Dns, Names};
pub use error::{Code, ErrorExt};
pub use event_loop::{Loop, LoopRef};
pub use handle::Handle;
pub use hook::Hook;
pub use immediate::Immediate;
#[cfg(unix)]
pub use poll::FdPoll;
pub use process::{Child, Command, Process, Stdio};
pub use signal::{Signal, SignalKind};
pub use stream::{
    Listener, Local, Pipe, PipeListener, Received, Stream, Tcp, TcpListener, TcpOptions, TcpStream,
};
pub use stream::{Standard, StdStream, Terminal, Tty};
pub use timer::Timer;
pub use udp::UdpSocket;
pub use uvrs_core::Phase;
pub use uvrs_core::metrics::Metrics;
pub use uvrs_sys::tty::{Mode as TtyMode, Size as TtySize};
pub use uvrs_sys::{Buffer, Interest, Keepalive};
pub use wake::{Async, AsyncSender};
pub use watch::{FsPoll, FsWatcher};
pub use work::{Request, WorkError};
