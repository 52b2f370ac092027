//! Starting a task, and hearing how it has ended.

use std::any::Any;
use std::cell::Cell;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::{fmt, future, io};

use slotmap::DefaultKey;

use super::executor::{Home, schedule};
use crate::diagnostics::Site;
use crate::error::{Code, failure};
use crate::{Loop, LoopRef, Panic};

/// A task's panic. If nobody claims it, it comes out of the loop's run.
struct Unclaimed {
    payload: Option<Box<dyn Any + Send>>,
    lp: LoopRef,
}

impl Unclaimed {
    #[cold]
    fn new(payload: Box<dyn Any + Send>) -> Box<Unclaimed> {
        // With no loop running, the destructor that panicked was called by the program itself.
        let Some(lp) = Loop::try_current() else { resume_unwind(payload) };
        Box::new(Unclaimed { payload: Some(payload), lp })
    }
}

impl Drop for Unclaimed {
    fn drop(&mut self) {
        if let Some(payload) = self.payload.take() {
            self.lp.next_tick(move |_| resume_unwind(payload));
        }
    }
}

/// Drops a task's future or its output. At a panic there, `async_task` would abort the process.
#[inline]
fn dispose(destroy: impl FnOnce()) {
    drop(catch_unwind(AssertUnwindSafe(destroy)).map_err(Unclaimed::new));
}

/// How a task has ended, until its handle takes that.
struct Outcome<T>(Option<Result<T, Box<Unclaimed>>>);

impl<T> Drop for Outcome<T> {
    #[inline]
    fn drop(&mut self) {
        if std::mem::needs_drop::<T>() {
            dispose(|| drop(self.0.take()));
        }
    }
}

pin_project_lite::pin_project! {
    /// A task's future. It is only polled or dropped while its loop is the current one.
    struct Supervised<F> {
        #[pin]
        future: Option<F>,
        // A task that ends in its first poll is never parked.
        parked: Option<DefaultKey>,
    }

    impl<F> PinnedDrop for Supervised<F> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            dispose(|| this.future.set(None));
            if let Some(key) = *this.parked {
                Loop::current().inner.tasks.unpark(key);
            }
        }
    }
}

impl<F: Future> Future for Supervised<F> {
    type Output = Outcome<F::Output>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let future = this.future.as_pin_mut().expect("the future is there until it is dropped");
        match catch_unwind(AssertUnwindSafe(|| future.poll(cx))) {
            Ok(Poll::Pending) => {
                this.parked.get_or_insert_with(|| Loop::current().inner.tasks.park(cx.waker()));
                Poll::Pending
            }
            Ok(Poll::Ready(output)) => Poll::Ready(Outcome(Some(Ok(output)))),
            Err(payload) => Poll::Ready(Outcome(Some(Err(Unclaimed::new(payload))))),
        }
    }
}

/// A task's result, to be awaited. Dropping it lets the task run on.
///
/// ```
/// uvrs::block_on(async {
///     assert_eq!(uvrs::spawn(async { 6 * 7 }).await.unwrap(), 42);
///
///     let stuck = uvrs::spawn(std::future::pending::<()>());
///     stuck.abort();
///     assert!(stuck.await.unwrap_err().is_cancelled());
/// });
/// ```
pub struct JoinHandle<T> {
    state: Cell<Option<State<T>>>,
    /// The output of a task that is let go is dropped by whoever is last.
    local: PhantomData<*const ()>,
}

enum State<T> {
    Running(async_task::FallibleTask<Outcome<T>, Home>),
    /// Boxed again to keep every handle small.
    Aborted(Box<Cancellation<T>>),
}

type Cancellation<T> = Pin<Box<dyn Future<Output = Option<Outcome<T>>>>>;

impl Loop {
    /// Starts `future` as a task on this loop, as [`spawn`](crate::spawn) does on the current one.
    ///
    /// ```
    /// let lp = uvrs::Loop::new()?;
    /// lp.spawn(async { println!("a task") });
    /// lp.run();
    /// # Ok::<(), std::io::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn spawn<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        self.spawn_from(self.site(), future)
    }

    #[inline]
    pub(super) fn spawn_from<F: Future + 'static>(
        &self,
        site: Site,
        future: F,
    ) -> JoinHandle<F::Output> {
        let state = if self.inner.tasks.is_closed() {
            State::Aborted(Box::new(Box::pin(future::ready(None))))
        } else {
            let (runnable, task) = async_task::Builder::new()
                .metadata(Home { mailbox: self.mailbox().clone(), site })
                .spawn_local(|_| Supervised { future: Some(future), parked: None }, schedule);
            self.queue_task(runnable);
            State::Running(task.fallible())
        };
        JoinHandle { state: Cell::new(Some(state)), local: PhantomData }
    }
}

impl<T: 'static> JoinHandle<T> {
    /// Has the task's future dropped instead of polled again. Awaiting the handle then waits for
    /// that, and gives [`JoinError::Cancelled`] unless the task had already ended.
    pub fn abort(&self) {
        let state = match self.state.take() {
            Some(State::Running(task)) if !task.is_finished() => {
                let mut cancel = Box::pin(task.cancel());
                Some(State::Aborted(Box::new(
                    match cancel.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                        Poll::Ready(outcome) => Box::pin(future::ready(outcome)),
                        Poll::Pending => cancel,
                    },
                )))
            }
            other => other,
        };
        self.state.set(state);
    }

    /// Whether the task has ended, or been aborted.
    pub fn is_finished(&self) -> bool {
        let state = self.state.take();
        let running = matches!(&state, Some(State::Running(task)) if !task.is_finished());
        self.state.set(state);
        !running
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let state = self.get_mut().state.get_mut();
        let outcome = std::task::ready!(match state.as_mut().expect("a task was joined twice") {
            State::Running(task) => Pin::new(task).poll(cx),
            State::Aborted(cancel) => Pin::new(&mut **cancel).poll(cx),
        });
        *state = None;
        Poll::Ready(outcome.and_then(|mut it| it.0.take()).ok_or(JoinError::Cancelled)?.map_err(
            |mut panic| {
                panic
                    .payload
                    .take()
                    .map(Panic::new)
                    .map_or(JoinError::Cancelled, JoinError::Panicked)
            },
        ))
    }
}

impl<T> Drop for JoinHandle<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(State::Running(task)) = self.state.get_mut().take() {
            task.detach();
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").finish_non_exhaustive()
    }
}

/// Why a task has no result.
#[derive(Debug)]
pub enum JoinError {
    /// It was aborted, or its loop was dropped.
    Cancelled,
    /// It panicked.
    Panicked(Panic),
}

impl JoinError {
    /// Whether the task was aborted, or its loop dropped.
    pub fn is_cancelled(&self) -> bool {
        matches!(self, JoinError::Cancelled)
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        matches!(self, JoinError::Panicked(_))
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            JoinError::Cancelled => f.write_str("the task was cancelled"),
            JoinError::Panicked(panic) => write!(f, "the task {panic}"),
        }
    }
}

impl std::error::Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> io::Error {
        match error {
            JoinError::Cancelled => failure(Code::ECANCELED, "join a task"),
            JoinError::Panicked(_) => io::Error::other(error.to_string()),
        }
    }
}
