//! What callbacks leave for a case to check.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use uvrs::{Code, ErrorExt};

pub struct Log<T>(Rc<RefCell<Vec<T>>>);

impl<T> Log<T> {
    /// An empty log, under as many names as there are callbacks to move it into.
    pub fn shared<const N: usize>() -> [Log<T>; N] {
        let log = Log(Rc::default());
        [(); N].map(|()| log.clone())
    }

    pub fn push(&self, entry: T) {
        self.0.borrow_mut().push(entry);
    }

    pub fn len(&self) -> usize {
        self.0.borrow().len()
    }

    pub fn take(&self) -> Vec<T> {
        self.0.take()
    }
}

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Log(self.0.clone())
    }
}

/// The code of a failure, or none for a success.
pub fn code<T>(result: io::Result<T>) -> Option<Code> {
    result.err().map(|error| error.code().unwrap())
}
