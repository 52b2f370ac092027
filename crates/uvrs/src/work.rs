//! Jobs on the thread pool.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fmt, io};

use slotmap::{DefaultKey, SlotMap};
use uvrs_core::pool::{self, InLine, JobId, Lane};
use uvrs_core::{Frontend, Refused};

use crate::diagnostics::{Call, Lister, Origin, Site, call};
use crate::error::{Code, failure};
use crate::frontend::Rust;
use crate::{Loop, Panic};

/// The half of a job that goes to the pool.
trait Work: Any + Send {
    fn run(&mut self);
    fn describe(&self) -> Call;
}

fn kind(lane: Lane) -> &'static str {
    match lane {
        Lane::Work => "work",
        Lane::File => "fs",
        Lane::Dns => "dns",
    }
}

enum Stage<F, T> {
    Queued(F, Lane, Site),
    Ran(std::thread::Result<T>),
    Running,
}

impl<F: FnOnce() -> T + Send + 'static, T: Send + 'static> Work for Stage<F, T> {
    fn run(&mut self) {
        if let Stage::Queued(work, ..) = std::mem::replace(self, Stage::Running) {
            *self = Stage::Ran(catch_unwind(AssertUnwindSafe(work)));
        }
    }

    fn describe(&self) -> Call {
        if let Stage::Queued(_, lane, site) = *self { call(kind(lane), site) } else { UNKNOWN }
    }
}

const UNKNOWN: Call = Call { kind: "work", origin: Origin::Unknown };

pub(crate) struct Job {
    work: Option<Box<dyn Work>>,
    /// Finds the other half, which need not be `Send` and so stays with the loop.
    completion: DefaultKey,
    terms: Terms,
}

/// What the pool must know of a job.
#[derive(Clone, Copy, Default)]
pub(crate) struct Terms {
    /// Whether an exit waits for it.
    pub lasting: bool,
    pub in_line: Option<InLine>,
}

type Completion = Box<dyn FnOnce(&Loop, Option<Box<dyn Work>>, Result<(), Code>)>;

struct Waiting {
    completion: Completion,
    /// None for a request of no kind that the pool knows.
    lane: Option<Lane>,
    site: Site,
}

impl Waiting {
    fn kind(&self) -> &'static str {
        self.lane.map_or("request", kind)
    }
}

#[derive(Default)]
pub(crate) struct Completions(RefCell<SlotMap<DefaultKey, Waiting>>);

impl Completions {
    pub fn list(&self, add: Lister<'_>) {
        self.0.borrow().values().for_each(|waiting| add(waiting.kind(), waiting.site));
    }

    pub fn clear(&self) {
        drop(self.0.take());
    }
}

impl pool::Job for Job {
    const THREAD_NAME: &str = "uvrs-worker";

    fn run(&mut self) {
        self.work.iter_mut().for_each(|work| work.run());
    }

    #[inline]
    fn describe(&self) -> Call {
        self.work.as_ref().map_or(UNKNOWN, |work| work.describe())
    }

    fn cancelled(&mut self) {
        self.work = None;
    }

    #[inline]
    fn in_line(&self) -> Option<InLine> {
        self.terms.in_line
    }

    fn is_lasting(&self) -> bool {
        self.terms.lasting
    }
}

impl Job {
    #[inline(always)]
    pub fn callback(&self, lp: &Loop) -> Option<(&'static str, Site)> {
        lp.inner.completions.0.borrow().get(self.completion).map(|it| (it.kind(), it.site))
    }

    #[inline]
    pub fn report(self, lp: &Loop, outcome: Result<(), Code>) {
        let waiting = lp.inner.completions.0.borrow_mut().remove(self.completion);
        if let Some(waiting) = waiting {
            (waiting.completion)(lp, self.work, outcome);
        }
    }
}

/// A job that has been given to the pool. Dropping this does not cancel it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request(JobId);

impl Request {
    /// Cancels the job if it has not started, and tells whether that was so. Its callback is then
    /// called with an error.
    pub fn cancel(self) -> bool {
        #[cfg(feature = "sim")]
        if crate::sim::cancel(self.0) {
            return true;
        }
        Rust::pool().get().is_some_and(|pool| pool.cancel(self.0).is_ok())
    }
}

/// Why a job has no result.
#[derive(Debug)]
pub enum WorkError {
    /// It was cancelled before it started.
    Cancelled,
    /// It panicked.
    Panicked(Panic),
    /// The pool had no thread and could not start one.
    Unstarted(Code),
}

impl WorkError {
    /// The code to report for a job of the library's own. Its panic is a bug, and is passed on.
    pub(crate) fn into_code(self) -> Code {
        match self {
            WorkError::Cancelled => Code::ECANCELED,
            WorkError::Unstarted(code) => code,
            WorkError::Panicked(panic) => panic.resume(),
        }
    }
}

impl fmt::Display for WorkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            WorkError::Cancelled => f.write_str("the job was cancelled"),
            WorkError::Unstarted(code) => write!(f, "the job could not be started: {code}"),
            WorkError::Panicked(panic) => write!(f, "the job {panic}"),
        }
    }
}

impl std::error::Error for WorkError {}

impl From<WorkError> for io::Error {
    fn from(error: WorkError) -> io::Error {
        match error {
            WorkError::Panicked(_) => io::Error::other(error.to_string()),
            _ => failure(error.into_code(), "run a job"),
        }
    }
}

impl Loop {
    /// Runs `work` on the pool, and then `done` on the loop with its result.
    ///
    /// Four jobs run at a time, or as many as `UV_THREADPOOL_SIZE` says. File operations and name
    /// lookups have threads of their own unless that is set.
    ///
    /// ```
    /// # let lp = uvrs::Loop::new()?;
    /// lp.queue_work(|| (1..=20u64).product::<u64>(), |_, product| {
    ///     assert_eq!(product.unwrap(), 2_432_902_008_176_640_000);
    /// });
    /// lp.run();
    /// # Ok::<(), std::io::Error>(())
    /// ```
    #[track_caller]
    pub fn queue_work<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        done: impl FnOnce(&Loop, Result<T, WorkError>) + 'static,
    ) -> Request {
        self.submit(Lane::Work, Terms::default(), work, done)
    }

    /// Runs `work` in a lane of the pool.
    #[inline]
    #[track_caller]
    pub(crate) fn submit<F: FnOnce() -> T + Send + 'static, T: Send + 'static>(
        &self,
        lane: Lane,
        terms: Terms,
        work: F,
        done: impl FnOnce(&Loop, Result<T, WorkError>) + 'static,
    ) -> Request {
        let completion: Completion = Box::new(move |lp, work, outcome| {
            let stage = work.and_then(|work| (work as Box<dyn Any>).downcast::<Stage<F, T>>().ok());
            let result = match (outcome, stage.map(|stage| *stage)) {
                (Ok(()), Some(Stage::Ran(result))) => {
                    result.map_err(Panic::new).map_err(WorkError::Panicked)
                }
                (Ok(()) | Err(Code::ECANCELED), _) => Err(WorkError::Cancelled),
                (Err(code), _) => Err(WorkError::Unstarted(code)),
            };
            done(lp, result);
        });
        let site = self.site();
        let work = Box::new(Stage::<F, T>::Queued(work, lane, site));
        self.enqueue(Some(work), terms, Waiting { completion, lane: Some(lane), site })
    }

    /// Runs a job of the library's own. One that is `instant`, which means short and unable to
    /// block, runs here unless requests must queue. `done` still comes later.
    #[track_caller]
    pub(crate) fn start<T: Send + 'static>(
        &self,
        lane: Lane,
        instant: bool,
        work: impl FnOnce() -> Result<T, Code> + Send + 'static,
        done: impl FnOnce(&Loop, Result<T, Code>) + 'static,
    ) -> Request {
        if instant && self.with(|core| core.must_queue()) != Some(true) {
            let result = work();
            self.defer_as(Some(lane), self.site(), move |lp| done(lp, result));
            return Request::default();
        }
        self.submit(lane, Terms::default(), work, move |lp, result| {
            done(lp, result.unwrap_or_else(|error| Err(error.into_code())));
        })
    }

    /// Runs `callback` in the next poll phase, as if it were the completion of a job.
    #[inline]
    #[track_caller]
    pub(crate) fn defer(&self, callback: impl FnOnce(&Loop) + 'static) {
        self.defer_as(None, self.site(), callback);
    }

    /// As `defer`, for a request from `site` that would have gone to `lane`.
    #[inline]
    pub(crate) fn defer_as(
        &self,
        lane: Option<Lane>,
        site: Site,
        callback: impl FnOnce(&Loop) + 'static,
    ) {
        let completion: Completion = Box::new(move |lp, _, _| callback(lp));
        self.enqueue(None, Terms::default(), Waiting { completion, lane, site });
    }

    fn enqueue(&self, work: Option<Box<dyn Work>>, terms: Terms, waiting: Waiting) -> Request {
        let mut core = self.core();
        let Some(core) = core.as_mut() else { return Request::default() };
        let lane = waiting.lane.filter(|_| work.is_some());
        let completion = self.inner.completions.0.borrow_mut().insert(waiting);
        let job = Job { work, completion, terms };
        let Some(lane) = lane else {
            core.complete(job, Ok(()));
            return Request::default();
        };
        #[cfg(feature = "sim")]
        if let Some(simulator) = self.simulator() {
            return Request(simulator.submit(core, lane, job));
        }
        core.submit(lane, job).map(Request).unwrap_or_else(|Refused { error, request }| {
            core.complete(request, Err(error));
            Request::default()
        })
    }
}
