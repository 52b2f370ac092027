//! Jobs that must take effect in order, such as the operations on one open file.
//!
//! A job whose turn has not come is set aside, and holds no thread. So however many are behind one
//! that is stuck, they hold up nothing else.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::Occupied;
use std::num::NonZeroUsize;

/// What a job can run beside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Company {
    /// Others like it: it changes nothing, not even a position.
    Shared,
    /// Nothing.
    Alone,
}

/// A job's place among those that are ordered with it.
#[derive(Clone, Copy, Debug)]
pub struct InLine {
    /// The same for all of them, such as the address of what they work on.
    pub line: NonZeroUsize,
    /// Whether it can run beside the jobs before it.
    pub company: Company,
}

/// The most jobs of one line that run side by side, which leaves threads for other lines.
const WIDTH: usize = 32;

/// A line that has a job under way.
struct Line<T> {
    started: usize,
    company: Company,
    /// By id, which is their order.
    behind: BTreeMap<u64, (Company, T)>,
}

impl<T> Line<T> {
    fn has_room_for(&self, company: Company) -> bool {
        self.started == 0
            || ([self.company, company] == [Company::Shared; 2] && self.started < WIDTH)
    }

    fn start(&mut self, company: Company) {
        (self.started, self.company) = (self.started + 1, company);
    }
}

pub(super) struct Lines<T> {
    lines: BTreeMap<NonZeroUsize, Line<T>>,
    /// The line of each job that has been set aside.
    aside: BTreeMap<u64, NonZeroUsize>,
    /// Those of them whose turn has come. Their lines count them as started.
    due: BTreeMap<u64, T>,
}

impl<T> Lines<T> {
    pub fn new() -> Lines<T> {
        Lines { lines: BTreeMap::new(), aside: BTreeMap::new(), due: BTreeMap::new() }
    }

    /// Gives `job` back if it is its turn, and otherwise sets it aside.
    pub fn enter(&mut self, place: InLine, id: u64, job: T) -> Option<T> {
        let InLine { line: name, company } = place;
        let line =
            self.lines.entry(name).or_insert(Line { started: 0, company, behind: BTreeMap::new() });
        if line.behind.is_empty() && line.has_room_for(company) {
            line.start(company);
            return Some(job);
        }
        line.behind.insert(id, (company, job));
        self.aside.insert(id, name);
        None
    }

    /// How many jobs were set aside and can now start.
    #[inline]
    pub fn due(&self) -> usize {
        self.due.len()
    }

    /// Takes the oldest of those.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        let (id, job) = self.due.pop_first()?;
        self.aside.remove(&id);
        Some(job)
    }

    /// Notes the end of a job that has had its turn.
    pub fn leave(&mut self, place: InLine) {
        self.advance(place.line, 1);
    }

    /// Removes a job that has been set aside.
    pub fn withdraw(&mut self, id: u64) -> Option<T> {
        let name = self.aside.remove(&id)?;
        let (ended, job) = match self.due.remove(&id) {
            Some(job) => (1, job),
            None => (0, self.lines.get_mut(&name)?.behind.remove(&id)?.1),
        };
        self.advance(name, ended);
        Some(job)
    }

    fn advance(&mut self, name: NonZeroUsize, ended: usize) {
        let Occupied(mut entry) = self.lines.entry(name) else { return };
        let line = entry.get_mut();
        line.started -= ended;
        while line.behind.first_key_value().is_some_and(|(_, next)| line.has_room_for(next.0))
            && let Some((id, (company, job))) = line.behind.pop_first()
        {
            line.start(company);
            self.due.insert(id, job);
        }
        if line.started == 0 {
            entry.remove();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Company::{Alone, Shared};
    use super::*;

    const PLACE: InLine = InLine { line: NonZeroUsize::MIN, company: Alone };

    /// Lines with these jobs entered, and those that have started.
    fn entered(jobs: impl IntoIterator<Item = Company>) -> (Lines<u64>, Vec<u64>) {
        let mut lines = Lines::new();
        let enter = |(id, company)| lines.enter(InLine { company, ..PLACE }, id, id);
        let started = (0..).zip(jobs).filter_map(enter).collect();
        (lines, started)
    }

    fn due(lines: &mut Lines<u64>) -> Vec<u64> {
        std::iter::from_fn(|| lines.pop()).collect()
    }

    #[test]
    fn jobs_start_in_order_and_only_shared_ones_side_by_side() {
        let (mut lines, started) = entered([Shared, Shared, Alone, Shared, Shared, Alone]);
        assert_eq!(started, [0, 1]);
        assert_eq!(lines.enter(InLine { line: NonZeroUsize::MAX, ..PLACE }, 7, 7), Some(7));
        let turns = [(); 6].map(|()| {
            lines.leave(PLACE);
            due(&mut lines)
        });
        assert_eq!(turns, [&[][..], &[2], &[3, 4], &[], &[5], &[]]);
        assert_eq!((lines.lines.len(), lines.aside.len()), (1, 0));
        assert_eq!(entered([Shared; 100]).1.len(), WIDTH);
    }

    #[test]
    fn a_withdrawn_job_lets_those_behind_it_go() {
        let (mut lines, _) = entered([Shared, Alone, Shared, Alone, Alone]);
        assert_eq!((lines.withdraw(0), lines.withdraw(1)), (None, Some(1)));
        assert_eq!(due(&mut lines), [2]);
        (0..2).for_each(|_| lines.leave(PLACE));
        assert_eq!(lines.withdraw(3), Some(3));
        assert_eq!(due(&mut lines), [4]);
    }
}
