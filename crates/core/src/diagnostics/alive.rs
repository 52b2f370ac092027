//! What keeps a loop alive, and the report that `UVRS_REPORT` asks for.

use std::collections::HashMap;
use std::fmt;
use std::ops::Deref;

use uvrs_sys::Time;

use super::{Origin, process, say};
use crate::handle::State;
use crate::{Core, Frontend, Key};

/// How many lines of a list are displayed.
const LINES: usize = 20;

/// One thing that keeps a loop alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Holder {
    /// The kind of handle or request, as in [`Call::kind`](super::Call::kind).
    pub kind: &'static str,
    /// Where it was created.
    pub origin: Origin,
}

/// All that keeps a loop alive. It displays as a line for each kind and place, commonest first.
#[derive(Clone, Debug, Default)]
pub struct Holders(Vec<Holder>);

impl From<Vec<Holder>> for Holders {
    fn from(holders: Vec<Holder>) -> Holders {
        Holders(holders)
    }
}

impl Deref for Holders {
    type Target = [Holder];

    fn deref(&self) -> &[Holder] {
        &self.0
    }
}

impl fmt::Display for Holders {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut counts = HashMap::<Holder, (usize, usize)>::new();
        for (place, &holder) in self.iter().enumerate() {
            counts.entry(holder).or_insert((0, place)).0 += 1;
        }
        let mut lines = Vec::from_iter(counts);
        lines.sort_unstable_by_key(|&(_, (count, place))| (std::cmp::Reverse(count), place));
        for (Holder { kind, origin }, (count, _)) in lines.iter().take(LINES) {
            writeln!(f, "{count:>6} {kind}, created at {origin}")?;
        }
        match lines.iter().skip(LINES).map(|(_, (count, _))| count).sum::<usize>() {
            0 => Ok(()),
            rest => writeln!(f, "{rest:>6} more"),
        }
    }
}

/// A request on a handle, whose callback is still to come.
#[expect(missing_docs, reason = "each is the front end's type of that name")]
pub enum Unfinished<'a, F: Frontend> {
    Connect(&'a F::Connect),
    Write(&'a F::Write),
    Shutdown(&'a F::Shutdown),
    Send(&'a F::Send),
}

impl<F: Frontend> Core<F> {
    /// The users' handles that keep the loop alive, oldest first.
    pub fn live_handles(&self) -> impl Iterator<Item = &F::Data> {
        let heads = self.keys().into_iter().map(|key| &self.handles[key].head);
        let live = heads.filter(|head| head.closing || (head.active && head.referenced));
        live.filter_map(|head| head.data.as_ref())
    }

    /// The requests on handles.
    pub fn unfinished(&self) -> Vec<Unfinished<'_, F>> {
        let mut requests = Vec::new();
        for handle in self.handles.values() {
            match &handle.state {
                State::Stream(stream) => requests.extend(stream.unfinished()),
                State::Udp(udp) => requests.extend(udp.unfinished()),
                _ => {}
            }
        }
        requests
    }

    /// Sets the alarm for the next report. It belongs to no handle.
    pub(super) fn plan_report(&mut self) {
        if let Some(period) = process().settings.report {
            self.cx.alarms.insert((Time::now().after(period), Key::default()));
        }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn report(&mut self) {
        let (probe, holders) = (self.any_probe(), Holders(F::holders(self)));
        let list =
            if holders.is_empty() { String::new() } else { format!("; alive for\n{holders}") };
        say(format_args!("loop {}: {}{}", probe.number(), probe.statistics(), list.trim_end()));
        self.plan_report();
    }
}
