//! Jobs that must take effect in order, such as the operations on one open file.
//!
//! A job whose turn has not come is set aside, and holds no thread. So however many are behind one
//! that is stuck, they hold up nothing else.

use std::collections::btree_map::Entry::{Occupied, Vacant};
use std::collections::{BTreeMap, VecDeque};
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

/// A line that has a job under way.
struct Line {
    started: usize,
    company: Company,
    /// The ids of the jobs behind, some of which may have been withdrawn.
    behind: VecDeque<(u64, Company)>,
}

impl Line {
    fn try_start(&mut self, company: Company) -> bool {
        let free = self.started == 0 || [self.company, company] == [Company::Shared; 2];
        if free {
            (self.started, self.company) = (self.started + 1, company);
        }
        free
    }
}

pub(super) struct Lines<T> {
    lines: BTreeMap<NonZeroUsize, Line>,
    aside: BTreeMap<u64, T>,
    /// Jobs that were set aside, and whose turn has come.
    pub due: VecDeque<T>,
}

impl<T> Lines<T> {
    pub fn new() -> Lines<T> {
        Lines { lines: BTreeMap::new(), aside: BTreeMap::new(), due: VecDeque::new() }
    }

    /// Gives `job` back if it is its turn, and otherwise sets it aside.
    pub fn enter(&mut self, InLine { line, company }: InLine, id: u64, job: T) -> Option<T> {
        let line = match self.lines.entry(line) {
            Vacant(place) => place.insert(Line { started: 0, company, behind: VecDeque::new() }),
            Occupied(place) => place.into_mut(),
        };
        if line.behind.is_empty() && line.try_start(company) {
            return Some(job);
        }
        line.behind.push_back((id, company));
        self.aside.insert(id, job);
        None
    }

    /// Notes the end of a job that has had its turn.
    pub fn leave(&mut self, place: InLine) {
        let Occupied(mut entry) = self.lines.entry(place.line) else { return };
        let line = entry.get_mut();
        line.started -= 1;
        while let Some(&(id, company)) = line.behind.front()
            && (!self.aside.contains_key(&id) || line.try_start(company))
        {
            line.behind.pop_front();
            self.due.extend(self.aside.remove(&id));
        }
        if line.started == 0 {
            entry.remove();
        }
    }

    /// Removes a job that has been set aside.
    pub fn withdraw(&mut self, id: u64) -> Option<T> {
        self.aside.remove(&id)
    }
}

#[cfg(test)]
mod tests {
    use super::Company::{Alone, Shared};
    use super::*;

    #[test]
    fn jobs_start_in_order_and_only_shared_ones_side_by_side() {
        let (mut lines, place) =
            (Lines::new(), |company| InLine { line: NonZeroUsize::MIN, company });
        let jobs = (0..).zip([Shared, Shared, Alone, Shared, Alone, Shared, Alone]);
        let started: Vec<_> = jobs.filter_map(|(id, it)| lines.enter(place(it), id, id)).collect();
        assert_eq!(started, [0, 1]);
        assert_eq!(lines.enter(InLine { line: NonZeroUsize::MAX, company: Alone }, 7, 7), Some(7));
        assert_eq!(lines.withdraw(4), Some(4));
        let due = [Shared, Shared, Alone, Shared, Shared, Alone].map(|ended| {
            lines.leave(place(ended));
            Vec::from(std::mem::take(&mut lines.due))
        });
        assert_eq!(due, [&[][..], &[2], &[3, 5], &[], &[6], &[]]);
        assert_eq!((lines.lines.len(), lines.aside.len()), (1, 0));
    }
}
