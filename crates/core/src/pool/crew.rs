//! One queue of jobs, and the threads that serve it.
//!
//! Waking a thread costs far more than a small job, so as few are woken as will do. Invariant:
//! while jobs are queued and a thread could be had, some thread is *searching* (it will look at
//! the queue before it sleeps) or one is on *standby* (it will look within a tick).
//!
//! Only `width` jobs start side by side: one while jobs are tiny, and otherwise about one per
//! processor. If a tick passes in which none starts, the standby takes the running jobs to be
//! stuck, and they no longer count against the width.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle, Thread};
use std::time::Duration;

use uvrs_sys::{Error, Result, Time};

use super::{DEFAULT_SIZE, Job, JobId, Mailbox, lock};
use crate::Refused;
use crate::spin::{self, Spinner};

const TICK: Duration = Duration::from_micros(500);
/// A job shorter than this is done sooner than another thread could be given it.
const TINY: Duration = Duration::from_micros(2);
/// How many tiny jobs in a row narrow the crew to one thread.
const TINY_STREAK: u32 = 32;
/// How long results are gathered for a loop that shares its one processor with the crew.
const GATHERING: Duration = Duration::from_micros(200);
/// How long an elastic crew's thread waits for a job before it ends.
const RETIREMENT: Duration = Duration::from_secs(2);
/// As much as a main thread has, since jobs are often written for one.
const STACK_SIZE: usize = 8 << 20;

#[derive(Clone, Copy)]
pub(super) enum Staffing {
    /// Up to this many threads, which stay, because jobs keep state in thread-local storage.
    Fixed(usize),
    /// Up to this many threads, which come and go.
    Elastic(usize),
}

pub(super) enum Task<J> {
    /// A front end's job, and where it goes when it has ended.
    Job(J, Arc<Mailbox<J>>),
    /// Work of the core's own, which passes on its result by itself.
    Chore(Box<dyn FnMut() + Send>),
}

pub(super) struct Entry<J> {
    pub task: Task<J>,
    /// See [`Job::is_lasting`].
    pub lasting: bool,
    /// Whether it is a user's own function.
    pub own: bool,
    /// Whether it is a file operation.
    pub file: bool,
}

impl<J> Entry<J> {
    pub fn post(self, outcome: Result<()>) {
        if let Task::Job(job, mailbox) = self.task {
            mailbox.post(job, outcome);
        }
    }
}

/// How many queued and running jobs are of the sorts that are waited for at the end.
#[derive(Clone, Copy, Default)]
pub(super) struct Unfinished {
    pub lasting: usize,
    pub own: usize,
}

struct State<J> {
    /// A cancelled job leaves a gap, so that an id gives a place. The front is never a gap.
    queue: VecDeque<Option<Entry<J>>>,
    /// The id of the front of the queue.
    front: u64,
    gaps: usize,
    unfinished: Unfinished,
    running: usize,
    /// The running jobs that started in this `epoch`, which ends when jobs are found stuck.
    lively: usize,
    epoch: u64,
    tiny_streak: u32,
    searching: usize,
    /// A loop that has not been told of its results, and since when.
    unwoken: Option<(Arc<Mailbox<J>>, Time)>,
    spinner: Spinner,
    standby: Option<Thread>,
    /// The last to sleep is the first to wake, so that spare threads get to retire.
    sleepers: Vec<Thread>,
    threads: Vec<JoinHandle<()>>,
    /// While the crew is being dismissed, the threads that have left.
    dismissed: Option<Vec<JoinHandle<()>>>,
}

/// What a thread does next.
enum Role<J> {
    Run { entry: Entry<J>, epoch: u64 },
    Spin,
    StandBy { front: u64 },
    Sleep,
    Leave,
}

/// On a cache line of its own, so that spinning on it does not slow the lock.
#[repr(align(128))]
struct Hint(AtomicBool);

pub(super) struct Crew<J: Job> {
    state: Mutex<State<J>>,
    /// Tells the spinning thread that there is a job.
    has_work: Hint,
    staffing: Staffing,
}

impl<J> State<J> {
    fn trim_gaps(&mut self) {
        while self.queue.pop_front_if(|entry| entry.is_none()).is_some() {
            self.front += 1;
            self.gaps -= 1;
        }
    }

    fn forget(&mut self, entry: &Entry<J>) {
        self.unfinished.lasting -= usize::from(entry.lasting);
        self.unfinished.own -= usize::from(entry.own);
    }

    /// Leaves `finished` with its loop without waking that, if more results will follow shortly.
    ///
    /// On one processor a woken loop takes over at once, and would do so for every few jobs. The
    /// next job may be stuck, so there must be another thread that will look in and wake the loop.
    fn gather(&mut self, finished: &mut Option<Entry<J>>, now: Time) -> bool {
        let relieved = self.searching > 0 || self.standby.is_some() || !self.sleepers.is_empty();
        let joins = |entry: &mut Entry<J>| match (&entry.task, &self.unwoken) {
            (Task::Job(_, mailbox), Some((unwoken, since))) => {
                Arc::ptr_eq(mailbox, unwoken) && now.since(*since) < GATHERING
            }
            (task, _) => matches!(task, Task::Job(..)),
        };
        if spin::parallelism() == 1
            && relieved
            && !self.queue.is_empty()
            && let Some(Entry { task: Task::Job(job, mailbox), .. }) = finished.take_if(joins)
        {
            mailbox.leave(job, Ok(()));
            self.unwoken.get_or_insert((mailbox, now));
            return true;
        }
        false
    }

    /// Takes this thread off the lists that it can be woken from. If another thread has already,
    /// that one has counted it as searching.
    fn check_in(&mut self, me: &Thread) -> bool {
        let place = self.sleepers.iter().rposition(|thread| thread.id() == me.id());
        let listed = place.map(|place| self.sleepers.remove(place)).is_some()
            || self.standby.take_if(|thread| thread.id() == me.id()).is_some();
        self.searching -= usize::from(!listed);
        listed
    }
}

impl<J: Job> Crew<J> {
    pub fn new(staffing: Staffing, first_id: u64) -> Crew<J> {
        let state = State {
            queue: VecDeque::new(),
            front: first_id,
            gaps: 0,
            unfinished: Unfinished::default(),
            running: 0,
            lively: 0,
            epoch: 0,
            tiny_streak: 0,
            searching: 0,
            unwoken: None,
            spinner: Spinner::default(),
            standby: None,
            sleepers: Vec::new(),
            threads: Vec::new(),
            dismissed: None,
        };
        Crew { state: Mutex::new(state), has_work: Hint(AtomicBool::new(false)), staffing }
    }

    fn limit(&self) -> usize {
        let (Staffing::Fixed(limit) | Staffing::Elastic(limit)) = self.staffing;
        limit
    }

    /// Whether another job may start now.
    fn has_room(&self, state: &State<J>) -> bool {
        match self.staffing {
            _ if state.tiny_streak >= TINY_STREAK => state.lively == 0,
            Staffing::Fixed(_) => true,
            Staffing::Elastic(_) => {
                state.lively < DEFAULT_SIZE || state.lively < spin::parallelism()
            }
        }
    }

    pub fn load(&self) -> (usize, usize) {
        let state = lock(&self.state);
        (state.queue.len() - state.gaps, state.running)
    }

    pub fn is_full(&self) -> bool {
        let (queued, running) = self.load();
        queued + running >= self.limit()
    }

    pub fn unfinished(&self) -> Unfinished {
        lock(&self.state).unfinished
    }

    pub fn is_current_thread(&self) -> bool {
        let me = thread::current().id();
        lock(&self.state).threads.iter().any(|thread| thread.thread().id() == me)
    }

    pub fn submit(&'static self, entry: Entry<J>) -> Result<JobId, Refused<Task<J>>> {
        let mut state = lock(&self.state);
        let mut prepared = state.queue.try_reserve(1).map_err(Error::from);
        if prepared.is_ok() && state.threads.is_empty() {
            prepared = self.hire(&mut state);
        }
        if let Err(error) = prepared {
            return Refused::because(error, entry.task);
        }
        state.unfinished.lasting += usize::from(entry.lasting);
        state.unfinished.own += usize::from(entry.own);
        let id = JobId(state.front + state.queue.len() as u64);
        state.queue.push_back(Some(entry));
        self.release(state);
        Ok(id)
    }

    /// Removes a job that is still queued.
    pub fn withdraw(&self, id: JobId) -> Option<Entry<J>> {
        let mut state = lock(&self.state);
        let place = usize::try_from(id.0.checked_sub(state.front)?).ok()?;
        let entry = state.queue.get_mut(place)?.take()?;
        state.gaps += 1;
        state.trim_gaps();
        state.forget(&entry);
        Some(entry)
    }

    /// Ends and joins every thread that is not in a job.
    pub fn dismiss(&self) {
        let mut state = lock(&self.state);
        state.dismissed.get_or_insert_default();
        while state.threads.len() > state.running {
            state.threads.iter().for_each(|thread| thread.thread().unpark());
            drop(state);
            thread::sleep(Duration::from_micros(50));
            state = lock(&self.state);
        }
        let dismissed = state.dismissed.take();
        drop(state);
        for thread in dismissed.into_iter().flatten() {
            let _ = thread.join();
        }
    }

    fn hire(&'static self, state: &mut State<J>) -> Result<()> {
        let builder = thread::Builder::new().name(J::THREAD_NAME.into()).stack_size(STACK_SIZE);
        state.threads.push(builder.spawn(|| self.work())?);
        state.searching += 1;
        Ok(())
    }

    /// Restores the invariant, and unlocks.
    #[inline]
    fn release(&'static self, mut state: MutexGuard<'_, State<J>>) {
        if state.queue.is_empty() {
            return;
        }
        if state.searching > 0 {
            drop(state);
            return self.has_work.0.store(true, Relaxed);
        }
        if state.standby.is_some() && !self.has_room(&state) {
            return;
        }
        if let Some(thread) = state.sleepers.pop().or_else(|| state.standby.take()) {
            state.searching += 1;
            drop(state);
            thread.unpark();
        } else if state.threads.len() < self.limit() {
            // Without another thread, those there are get to the job in their own time.
            let _ = self.hire(&mut state);
        }
    }

    /// Decides what a thread does next, and enters it in the state.
    fn assign(&self, state: &mut State<J>, me: &Thread, idle: Role<J>) -> Role<J> {
        if self.has_room(state)
            && let Some(entry) = state.queue.pop_front().flatten()
        {
            state.front += 1;
            state.trim_gaps();
            state.running += 1;
            state.lively += 1;
            return Role::Run { entry, epoch: state.epoch };
        }
        let needed = !state.queue.is_empty();
        match idle {
            _ if !needed && state.dismissed.is_some() => Role::Leave,
            Role::Leave if !needed => Role::Leave,
            Role::Spin if !needed && state.searching == 0 && state.spinner.worthwhile() => {
                state.searching += 1;
                self.has_work.0.store(false, Relaxed);
                Role::Spin
            }
            _ if state.standby.is_none() && (needed || matches!(idle, Role::StandBy { .. })) => {
                state.standby = Some(me.clone());
                Role::StandBy { front: state.front }
            }
            _ => {
                state.sleepers.push(me.clone());
                Role::Sleep
            }
        }
    }

    /// The life of one thread.
    fn work(&'static self) {
        let me = thread::current();
        let mut state = lock(&self.state);
        state.searching -= 1;
        // What the thread would like to do if it gets no job.
        let mut idle = Role::Sleep;
        let mut finished: Option<Entry<J>> = None;
        let mut out_of_work = None;
        let (mut ended, mut quick) = (Time::now(), false);
        loop {
            let role = self.assign(&mut state, &me, idle);
            if matches!(role, Role::Leave) {
                let place = state.threads.iter().position(|it| it.thread().id() == me.id());
                let handle = place.map(|place| state.threads.swap_remove(place));
                state.dismissed.iter_mut().zip(handle).for_each(|(all, handle)| all.push(handle));
            }
            let busy = quick && matches!(role, Role::Run { .. });
            let gathered = busy && state.gather(&mut finished, ended);
            let unwoken = state.unwoken.take_if(|_| !gathered);
            self.release(state);
            // Only now, so that a loop that answers with a new job finds this thread searching.
            if let Some(entry) = finished.take() {
                entry.post(Ok(()));
                out_of_work = (!matches!(role, Role::Run { .. })).then_some(ended);
            }
            unwoken.inspect(|(mailbox, _)| mailbox.wake());
            (state, idle) = match role {
                Role::Run { mut entry, epoch } => {
                    if entry.file {
                        uvrs_sys::fs::cached::learn();
                    }
                    let start = Time::now();
                    match &mut entry.task {
                        Task::Job(job, _) => job.run(),
                        Task::Chore(chore) => chore(),
                    }
                    ended = Time::now();
                    let mut state = lock(&self.state);
                    state.running -= 1;
                    state.lively -= usize::from(state.epoch == epoch);
                    quick = ended.since(start) < GATHERING / 8;
                    let tiny = ended.since(start) < TINY;
                    state.tiny_streak = if tiny { state.tiny_streak.saturating_add(1) } else { 0 };
                    if let Some(since) = out_of_work.take() {
                        state.spinner.waited(Some(start.since(since)));
                    }
                    state.forget(&entry);
                    finished = Some(entry);
                    (state, Role::Spin)
                }
                Role::Spin => self.spin(),
                Role::StandBy { front } => self.stand_by(&me, front),
                Role::Sleep => self.sleep(&me),
                Role::Leave => return,
            };
        }
    }

    fn spin(&self) -> (MutexGuard<'_, State<J>>, Role<J>) {
        let caught = spin::until(spin::LIMIT, || self.has_work.0.load(Relaxed));
        let mut state = lock(&self.state);
        state.searching -= 1;
        state.spinner.spun(caught);
        (state, if caught { Role::Spin } else { Role::Sleep })
    }

    fn stand_by(&self, me: &Thread, front: u64) -> (MutexGuard<'_, State<J>>, Role<J>) {
        thread::park_timeout(TICK);
        let mut state = lock(&self.state);
        let progress = state.front != front;
        if state.check_in(me) && !progress && !state.queue.is_empty() {
            (state.epoch, state.lively, state.tiny_streak) = (state.epoch + 1, 0, 0);
        }
        (state, if progress { Role::StandBy { front } } else { Role::Sleep })
    }

    fn sleep(&self, me: &Thread) -> (MutexGuard<'_, State<J>>, Role<J>) {
        let since = Time::now();
        match self.staffing {
            Staffing::Fixed(_) => thread::park(),
            Staffing::Elastic(_) => thread::park_timeout(RETIREMENT),
        }
        let mut state = lock(&self.state);
        let retire = state.check_in(me)
            && matches!(self.staffing, Staffing::Elastic(_))
            && Time::now().since(since) >= RETIREMENT;
        (state, if retire { Role::Leave } else { Role::Sleep })
    }
}
