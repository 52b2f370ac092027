//! Child processes for tasks.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::io;
use std::ops::Deref;
use std::pin::Pin;
use std::process::{ExitStatus, Output};
use std::task::{Context, Poll, Waker, ready};

use futures_lite::AsyncReadExt;
use futures_lite::future::try_zip;

use super::{Command, Process};
use crate::Loop;
use crate::net::Pipe;
use crate::task::Reply;

/// Closes a process's handle when nobody is waiting for it any more.
#[derive(Debug)]
struct Awaited(Process);

impl Drop for Awaited {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// A child that a task has started, with this process's ends of its pipes. It dereferences to its
/// [`Process`]. Dropping it lets the child run on, unless [`Command::kill_on_close`] was set.
///
/// ```
/// # #[cfg(unix)] {
/// use uvrs::prelude::*;
/// use uvrs::process::{Command, Stdio};
///
/// uvrs::block_on(async {
///     let mut sort = Command::new("sort").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn_async()?;
///     sort.stdin.take().unwrap().write_all(b"b\na\n").await?;
///     let mut sorted = String::new();
///     sort.stdout.take().unwrap().read_to_string(&mut sorted).await?;
///     assert!(sort.wait().await?.success() && sorted == "a\nb\n");
///     Ok::<(), std::io::Error>(())
/// })?;
/// # }
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct AsyncChild {
    /// Writes to its standard input. Dropping this gives the child the end of its input.
    pub stdin: Option<Pipe>,
    /// Reads its standard output.
    pub stdout: Option<Pipe>,
    /// Reads its standard error.
    pub stderr: Option<Pipe>,
    /// The pipes to its other descriptors, by their numbers in the child.
    pub extra: BTreeMap<u16, Pipe>,
    process: Awaited,
    exit: Exit,
}

#[derive(Debug)]
enum Exit {
    Pending(Reply<ExitStatus>),
    Known(ExitStatus),
}

impl AsyncChild {
    /// Drops the child's input, so that it does not wait for more, and waits for it to end. This
    /// can be dropped, and called again.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.stdin = None;
        poll_fn(|cx| self.poll_exit(cx)).await
    }

    /// The child's status, if the loop has heard of its end.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        match self.poll_exit(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(status) => status.map(Some),
            Poll::Pending => Ok(None),
        }
    }

    /// As [`AsyncChild::wait`], and collects the rest of `stdout` and `stderr` meanwhile.
    ///
    /// ```
    /// # #[cfg(unix)] {
    /// use uvrs::prelude::*;
    /// use uvrs::process::{Command, Stdio};
    ///
    /// let output = uvrs::block_on(async {
    ///     let mut sort = Command::new("sort").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn_async()?;
    ///     sort.stdin.as_mut().unwrap().write_all(b"b\na\n").await?;
    ///     sort.wait_with_output().await
    /// })?;
    /// assert_eq!(output.stdout, b"a\nb\n");
    /// # }
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub async fn wait_with_output(mut self) -> io::Result<Output> {
        let rest = async |pipe: Option<Pipe>| {
            let mut bytes = Vec::new();
            if let Some(mut pipe) = pipe {
                pipe.read_to_end(&mut bytes).await?;
            }
            Ok(bytes)
        };
        let printed = try_zip(rest(self.stdout.take()), rest(self.stderr.take()));
        let (status, (stdout, stderr)) = try_zip(self.wait(), printed).await?;
        Ok(Output { status, stdout, stderr })
    }

    fn poll_exit(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<ExitStatus>> {
        let status = match &mut self.exit {
            Exit::Pending(reply) => ready!(Pin::new(reply).poll(cx))?,
            Exit::Known(status) => *status,
        };
        self.exit = Exit::Known(status);
        Poll::Ready(Ok(status))
    }
}

impl Deref for AsyncChild {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process.0
    }
}

impl Command {
    /// Starts the child on the current loop, as [`Command::spawn`] does.
    pub fn spawn_async(&self) -> io::Result<AsyncChild> {
        let (answer, exit) = Reply::new();
        let child = self.spawn(&Loop::current(), |_, status| answer.give(status))?;
        let [stdin, stdout, stderr] =
            [child.stdin, child.stdout, child.stderr].map(|pipe| pipe.map(Pipe::from));
        let extra = child.extra.into_iter().map(|(number, pipe)| (number, pipe.into())).collect();
        let (process, exit) = (Awaited(child.process), Exit::Pending(exit));
        Ok(AsyncChild { stdin, stdout, stderr, extra, process, exit })
    }

    /// Runs the child, and gives its status. Any pipes to it are closed at once.
    pub async fn status_async(&self) -> io::Result<ExitStatus> {
        let mut child = self.spawn_async()?;
        (child.stdout, child.stderr, child.extra) = Default::default();
        child.wait().await
    }

    /// Runs the child and collects what it prints, as [`Command::output`] does. Dropping the future
    /// gives up on the child, as dropping an [`AsyncChild`] does.
    ///
    /// ```
    /// # #[cfg(unix)] {
    /// let output = uvrs::block_on(uvrs::Command::new("echo").arg("hello").output_async())?;
    /// assert_eq!(output.stdout, b"hello\n");
    /// # }
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub async fn output_async(&self) -> io::Result<Output> {
        let (answer, output) = Reply::new();
        let _process = Awaited(self.output(&Loop::current(), |_, output| answer.give(output))?);
        output.await
    }
}
