//! The Rust front end's types, and the dispatch of events to closures.

use std::cell::Cell;
use std::rc::Rc;

use uvrs_core::diagnostics::Holder;
use uvrs_core::pool::Pool;
use uvrs_core::stream::Bursts;
use uvrs_core::{Change, Event, Frontend, LazyQueue};
use uvrs_sys::PerProcess;

use crate::Loop;
use crate::handle::{Completion, Handle, Node};
use crate::stream::Write;
use crate::udp;
use crate::work::Job;

#[derive(Default)]
pub(crate) struct Rust {
    active_handles: Cell<u32>,
    active_requests: Cell<u32>,
    stop_flag: Cell<u32>,
}

pub(crate) type Core = uvrs_core::Core<Rust>;

impl Frontend for Rust {
    #[cfg(not(feature = "sim"))]
    type Os = uvrs_sys::Native;
    #[cfg(feature = "sim")]
    type Os = dyn uvrs_sys::Os;
    type Data = Rc<Node>;
    type Connect = Completion;
    type Write = Write;
    type Writes = LazyQueue<Write>;
    type Shutdown = Completion;
    type Send = udp::Send;
    type Sends = LazyQueue<udp::Send>;
    type Job = Job;

    const BURSTS: Bursts = Bursts::Gather;

    fn pool() -> &'static PerProcess<Pool<Job>> {
        static POOL: PerProcess<Pool<Job>> = PerProcess::empty();
        &POOL
    }

    fn active_handles(&self) -> &Cell<u32> {
        &self.active_handles
    }

    fn active_requests(&self) -> &Cell<u32> {
        &self.active_requests
    }

    fn stop_flag(&self) -> &Cell<u32> {
        &self.stop_flag
    }

    fn holders(core: &Core) -> Vec<Holder> {
        Loop::try_current().map(|lp| lp.holders(core)).unwrap_or_default()
    }

    #[inline]
    fn observe(node: &Rc<Node>, change: Change) {
        node.observe(change);
    }
}

/// Calls the closure that an event is for. The core must not be borrowed.
#[inline]
pub(crate) fn dispatch(lp: &Loop, event: Event<Rust>) {
    match event {
        Event::Handle(node, notice) => Handle::from_node(node).notify(notice),
        Event::Connected(request, outcome) | Event::ShutDown(request, outcome) => {
            request.report(outcome);
        }
        Event::Written(write) => write.report(),
        Event::Sent(send) => send.report(),
        Event::Job(job, outcome) => job.report(lp, outcome),
        Event::Closed(node) => node.closed(),
    }
}
