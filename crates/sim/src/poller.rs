//! The poller: level-triggered, and now and then wrong in the ways that real ones are.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use uvrs_sys::{Error, Interest, Ready, Result, Token};

use crate::Fault;
use crate::kernel::Kernel;
use crate::socket::Role;

/// How many ended registrations are remembered, to be reported again.
const MEMORY: usize = 8;

#[derive(Default)]
pub(crate) struct Poller {
    /// By descriptor, with what is wanted.
    registered: BTreeMap<usize, Ready>,
    /// The descriptors that may be ready, so that a poll does not cost more for each idle one.
    touched: BTreeSet<usize>,
    ended: VecDeque<(usize, Ready)>,
    pub polls: u64,
}

impl Poller {
    pub fn is_watching(&self, index: usize) -> bool {
        self.registered.contains_key(&index)
    }

    pub fn touch(&mut self, index: usize) {
        self.touched.insert(index);
    }

    pub fn renew(&mut self) {
        self.registered.clear();
    }
}

impl Kernel {
    pub fn watch(
        &mut self,
        index: usize,
        token: Token,
        old: Interest,
        new: Interest,
    ) -> Result<()> {
        let known = self.poller.registered.get(&index).map_or(Interest::empty(), |it| it.events);
        let Some(id) = self.at_index(index).filter(|_| known == old) else {
            return Err(self.object(format!("lost track of descriptor {index}'s registration")));
        };
        // A platform that has a write in flight has the descriptor registered already.
        let in_flight = self.sockets[id].stream().is_ok_and(|stream| stream.has_flight());
        if old.is_empty() && !in_flight && self.dice.strikes(Fault::OutOfWatches) {
            return Err(Error::ENOMEM);
        }
        let poller = &mut self.poller;
        if new.is_empty() {
            poller.registered.remove(&index);
            poller.ended.truncate(MEMORY - 1);
            poller.ended.push_front((index, Ready { token, events: old }));
        } else {
            poller.registered.insert(index, Ready { token, events: new });
            poller.touch(index);
        }
        Ok(())
    }

    /// The events that are ready.
    pub fn ready(&mut self) -> Vec<Ready> {
        let mut batch = Vec::new();
        let mut touched = std::mem::take(&mut self.poller.touched);
        touched.retain(|&index| {
            let event = self.poller.registered.get(&index).zip(self.at_index(index));
            let event = event.map(|(&Ready { token, events }, id)| {
                let wanted = events | Interest::ERROR | Interest::HANGUP;
                Ready { token, events: self.sockets[id].readiness() & wanted }
            });
            event.filter(|event| !event.events.is_empty()).map(|event| batch.push(event)).is_some()
        });
        self.poller.touched = touched;
        batch
    }

    /// Adds false events to a batch, and shuffles it.
    pub fn garble(&mut self, batch: &mut Vec<Ready>) {
        let is_new = |event: &Ready| batch.iter().all(|it| it.token != event.token);
        let false_events = [self.spurious_event().filter(is_new), self.stale_event()];
        batch.extend(false_events.into_iter().flatten());
        self.dice.rng.shuffle(batch);
    }

    fn spurious_event(&mut self) -> Option<Ready> {
        let (&last, _) = self.poller.registered.last_key_value()?;
        let first = self.dice.rng.u64(0..=last as u64) as usize;
        let (&index, &event) = self.poller.registered.range(first..).next()?;
        // Being writable is how a connect is known to have ended, so that has to be true.
        let role = &self.sockets[self.at_index(index)?].role;
        let connecting = matches!(role, Role::Connecting { .. });
        (!connecting && self.dice.strikes(Fault::SpuriousEvent)).then_some(event)
    }

    fn stale_event(&mut self) -> Option<Ready> {
        let &(index, event) = self.dice.rng.choice(&self.poller.ended)?;
        let revived = self.poller.registered.get(&index).is_some_and(|it| it.token == event.token);
        (!revived && self.dice.strikes(Fault::StaleEvent)).then_some(event)
    }
}
