//! Watching a descriptor that another library reads and writes.

use std::cell::Cell;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use uvrs_core::Notice;
use uvrs_sys::{Fd, Interest};

use crate::Loop;
use crate::callback::Callback;
use crate::error::During;
use crate::handle::{Handle, Source, handle_type};

handle_type! {
    /// Calls back in each turn in which a descriptor is ready: libuv's poll handle.
    ///
    /// ```
    /// use std::io::{Read, Write};
    /// use uvrs::{FdPoll, Interest};
    ///
    /// let lp = uvrs::Loop::new()?;
    /// let (mut reader, mut writer) = std::io::pipe()?;
    /// FdPoll::new(&lp, &reader)?.start(Interest::READABLE, move |poll, ready| {
    ///     assert_eq!(ready.unwrap(), Interest::READABLE);
    ///     assert_eq!(reader.read(&mut [0; 8]).unwrap(), 2);
    ///     poll.stop();
    /// })?;
    /// writer.write_all(b"hi")?;
    /// lp.run();
    /// # Ok::<(), std::io::Error>(())
    /// ```
    FdPoll
}

type OnReady = dyn FnMut(&FdPoll, io::Result<Interest>);

struct State {
    callback: Callback<OnReady>,
    duplicate: Cell<Option<OwnedFd>>,
}

impl Source for State {
    fn name(&self) -> Option<&'static str> {
        Some("poll")
    }

    fn notify(&self, handle: &Handle, notice: Notice) {
        if let Notice::Poll(ready) = notice {
            self.callback.call(|callback| callback(&FdPoll(handle.clone()), ready.during("poll")));
        }
    }

    fn release(&self) {
        self.callback.clear();
        self.duplicate.take();
    }
}

impl FdPoll {
    /// Prepares to watch `source`, which becomes non-blocking. The handle keeps a duplicate of the
    /// descriptor until it closes, so nothing that happens to the original can confuse it.
    pub fn new(lp: &Loop, source: impl AsFd) -> io::Result<FdPoll> {
        let duplicate = source.as_fd().try_clone_to_owned()?;
        let fd = Fd::from_raw(duplicate.as_raw_fd());
        let state = State { callback: Callback::default(), duplicate: Cell::new(Some(duplicate)) };
        let handle = Handle::try_new(lp, state, |core, node| core.add_poll(node, fd));
        handle.map(FdPoll).during("watch a descriptor")
    }

    /// Starts watching for `interest`, in place of any before. After an error the handle stops.
    pub fn start(
        &self,
        interest: Interest,
        callback: impl FnMut(&FdPoll, io::Result<Interest>) + 'static,
    ) -> io::Result<()> {
        self.with(|core, key| core.poll(key)?.start(interest)).during("watch a descriptor")?;
        self.source::<State>().callback.set(Box::new(callback));
        Ok(())
    }

    /// Stops watching.
    pub fn stop(&self) {
        let _ = self.with(|core, key| core.poll(key).map(|mut poll| poll.stop()));
    }
}
