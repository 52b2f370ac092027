//! The part of a Unix that differs most: how to wait for descriptors.

use std::time::Duration;

use crate::fs_event::FileWatcher;
use crate::wake::Doorbell;
use crate::{Fd, Interest, Ready, Result, Token};

/// A kernel's event queue. Each method is as its namesake in [`Os`](crate::Os).
pub trait Poller: Sized {
    /// Opens the queue.
    fn new() -> Result<Self>;
    /// See [`Os::doorbell`](crate::Os::doorbell).
    fn doorbell(&self) -> Box<dyn Doorbell>;
    /// See [`Os::backend`](crate::Os::backend).
    fn backend(&self) -> Fd;
    /// See [`Os::watch`](crate::Os::watch).
    fn watch(&mut self, fd: Fd, token: Token, old: Interest, new: Interest) -> Result<()>;
    /// See [`Os::probe`](crate::Os::probe).
    fn probe(&mut self, fd: Fd) -> Result<()>;
    /// See [`Os::wait`](crate::Os::wait).
    fn wait(&mut self, ready: &mut Vec<Ready>, timeout: Option<Duration>) -> Result<()>;
    /// See [`Os::renew`](crate::Os::renew).
    fn renew(&mut self) -> Result<()>;
    /// See [`Os::file_watcher`](crate::Os::file_watcher).
    fn file_watcher() -> Result<Box<dyn FileWatcher>>;
}
