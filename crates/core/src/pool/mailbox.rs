//! Where the pool leaves a loop's finished jobs.
//!
//! A job can outlast its loop, but counting references would pass a cache line between the threads
//! for every job. So a mailbox is never freed. It is let to one loop after another, and a job that
//! finds a new tenant there is dropped.

use std::collections::VecDeque;
use std::sync::Arc;

use uvrs_sys::wake::WakeCell;
use uvrs_sys::{Result, fork_generation};

use super::sync::{Mutex, lock};

pub(super) type Results<J> = VecDeque<(J, Result<()>)>;

struct Tray<J> {
    results: Results<J>,
    /// Wakes the tenant, if there is one.
    cell: Option<Arc<WakeCell>>,
    tenant: u32,
}

#[repr(align(128))]
struct Mailbox<J>(Mutex<Tray<J>>);

/// The mailboxes that no loop has.
pub(super) struct Vacancies<J: 'static>(Mutex<Vec<&'static Mailbox<J>>>);

/// Where a job goes when it has ended.
pub(super) struct ReturnAddress<J: 'static> {
    mailbox: &'static Mailbox<J>,
    tenant: u32,
}

/// A loop's hold on a mailbox.
pub(super) struct Lease<J: 'static> {
    address: ReturnAddress<J>,
    vacancies: &'static Vacancies<J>,
    generation: u32,
}

impl<J> Default for Vacancies<J> {
    fn default() -> Self {
        Vacancies(Mutex::default())
    }
}

impl<J> Vacancies<J> {
    /// A mailbox that wakes `cell` when it stops being empty.
    pub fn lease(&'static self, cell: Arc<WakeCell>) -> Lease<J> {
        let mailbox = lock(&self.0).pop().unwrap_or_else(|| {
            let tray = Tray { results: Results::new(), cell: None, tenant: 0 };
            Box::leak(Box::new(Mailbox(Mutex::new(tray))))
        });
        let mut tray = lock(&mailbox.0);
        tray.cell = Some(cell);
        let address = ReturnAddress { mailbox, tenant: tray.tenant };
        Lease { address, vacancies: self, generation: fork_generation() }
    }
}

impl<J> ReturnAddress<J> {
    pub fn post(&self, job: J, outcome: Result<()>) {
        if let Ok(Some(cell)) = self.leave(job, outcome) {
            cell.wake();
        }
    }

    /// Makes the mailbox large enough for `count` results in all.
    #[cold]
    pub fn reserve(&self, count: usize) -> Result<()> {
        let results = &mut lock(&self.mailbox.0).results;
        Ok(results.try_reserve(count.saturating_sub(results.len()))?)
    }

    /// Adds a result, and gives the cell to wake if it is the first. If the loop is gone, the job
    /// comes back, since dropping it can run any code.
    pub fn leave(&self, job: J, outcome: Result<()>) -> Result<Option<Arc<WakeCell>>, J> {
        let mut tray = lock(&self.mailbox.0);
        if tray.tenant != self.tenant {
            return Err(job);
        }
        tray.results.push_back((job, outcome));
        Ok(if tray.results.len() == 1 { tray.cell.clone() } else { None })
    }
}

impl<J> Lease<J> {
    #[inline]
    pub fn address(&self) -> ReturnAddress<J> {
        ReturnAddress { ..self.address }
    }

    /// Whether a fork has come between, so that a thread that is gone may hold the lock.
    pub fn is_inherited(&self) -> bool {
        self.generation != fork_generation()
    }

    /// Moves what has been posted to the end of `results`, and tells how much.
    pub fn collect(&self, results: &mut Results<J>) -> usize {
        let before = results.len();
        let tray = &self.address.mailbox.0;
        let tray = if self.is_inherited() { tray.try_lock().ok() } else { Some(lock(tray)) };
        tray.into_iter().for_each(|mut tray| super::queue::append(results, &mut tray.results));
        results.len() - before
    }
}

impl<J> Drop for Lease<J> {
    fn drop(&mut self) {
        if self.is_inherited() {
            return;
        }
        let mut tray = lock(&self.address.mailbox.0);
        let vacant =
            Tray { results: Results::new(), cell: None, tenant: tray.tenant.wrapping_add(1) };
        let left = std::mem::replace(&mut *tray, vacant);
        drop(tray);
        lock(&self.vacancies.0).push(self.address.mailbox);
        drop(left);
    }
}
