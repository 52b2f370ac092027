//! A loop's side of the pool: submitting jobs, and hearing of their ends.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use uvrs_sys::wake::{Inbox, Receiver, WakeCell};
use uvrs_sys::{Os, Result};

use super::{JobId, Lane, lock};
use crate::{Core, Event, Frontend, Key, Refused};

type Results<J> = VecDeque<(J, Result<()>)>;

/// Where the pool leaves a loop's finished jobs. It outlives a loop that is dropped early.
pub(super) struct Mailbox<J> {
    results: Mutex<Results<J>>,
    cell: Arc<WakeCell>,
}

impl<J> Mailbox<J> {
    pub fn post(&self, job: J, outcome: Result<()>) {
        if self.leave(job, outcome) {
            self.wake();
        }
    }

    /// Adds a result without waking the loop, and tells whether it is the only one.
    pub fn leave(&self, job: J, outcome: Result<()>) -> bool {
        let mut results = lock(&self.results);
        results.push_back((job, outcome));
        results.len() == 1
    }

    pub fn wake(&self) {
        self.cell.wake();
    }
}

/// A job that something other than the pool is to run.
pub struct Errand<J> {
    /// The job.
    pub job: J,
    mailbox: Arc<Mailbox<J>>,
}

impl<J> Errand<J> {
    /// Gives the job back to its loop.
    pub fn finish(self, outcome: Result<()>) {
        self.mailbox.post(self.job, outcome);
    }
}

pub(crate) struct Jobs<J> {
    mailbox: Arc<Mailbox<J>>,
    receiver: Receiver,
    /// Jobs whose events are still to be given.
    results: Results<J>,
    /// How many of those belong to this poll phase.
    batch: usize,
}

impl<J> Jobs<J> {
    /// The mailbox's token, which is no handle's key.
    fn token() -> u64 {
        Key::default().to_bits()
    }

    pub fn new(inbox: &Inbox) -> Jobs<J> {
        let (cell, receiver) = inbox.channel(Self::token());
        let mailbox = Arc::new(Mailbox { results: Mutex::default(), cell });
        Jobs { mailbox, receiver, results: VecDeque::new(), batch: 0 }
    }

    #[inline]
    pub fn has_results(&self) -> bool {
        !self.results.is_empty()
    }

    /// Empties the mailbox, if `token` is its own.
    pub fn collect(&mut self, token: u64) {
        if token == Self::token() {
            self.receiver.take();
            let mut posted = lock(&self.mailbox.results);
            if self.results.is_empty() {
                std::mem::swap(&mut self.results, &mut posted);
            } else {
                self.results.append(&mut posted);
            }
        }
    }

    #[inline]
    pub fn begin_batch(&mut self) {
        self.batch = self.results.len();
    }

    /// Replaces the mailbox, which a thread that the fork did not copy may have locked.
    pub fn after_fork(&mut self, inbox: &Inbox) {
        let old = std::mem::replace(self, Jobs::new(inbox));
        self.results = old.results;
        if let Ok(mut posted) = old.mailbox.results.try_lock() {
            self.results.append(&mut posted);
        }
    }
}

impl<F: Frontend> Core<F> {
    /// Queues a job, which keeps the loop alive until its event. This fails only if there is no
    /// memory, or no thread and none can be started.
    #[inline]
    pub fn submit(&mut self, lane: Lane, job: F::Job) -> Result<JobId, Refused<F::Job>> {
        let id = super::of::<F>().submit(lane, job, self.jobs.mailbox.clone())?;
        self.cx.begin_request();
        Ok(id)
    }

    /// As [`Core::submit`], for a simulated pool.
    pub fn errand(&mut self, job: F::Job) -> Errand<F::Job> {
        self.cx.begin_request();
        Errand { job, mailbox: self.jobs.mailbox.clone() }
    }

    /// Whether even a job that could be done on the spot has to be submitted.
    #[inline]
    pub fn must_queue(&self) -> bool {
        self.cx.os.is_simulated() || super::of::<F>().saturated()
    }

    /// Gives a job that needs no thread its event in the next poll phase, as if it had had one.
    #[inline]
    pub fn complete(&mut self, job: F::Job, outcome: Result<()>) {
        self.cx.begin_request();
        self.jobs.results.push_back((job, outcome));
    }

    #[inline]
    pub(crate) fn next_job(&mut self) -> Option<Event<F>> {
        self.jobs.batch = self.jobs.batch.checked_sub(1)?;
        let (job, outcome) = self.jobs.results.pop_front()?;
        self.cx.end_request();
        self.meter.counts.events += 1;
        Some(Event::Job(job, outcome))
    }
}
