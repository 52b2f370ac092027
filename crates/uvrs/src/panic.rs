//! A panic as a value.

use std::any::Any;
use std::fmt;
use std::sync::{Mutex, PoisonError};

/// The panic of a task or a job. Unlike a bare payload it is `Sync`, so `?` turns the errors that
/// hold one into `Box<dyn Error + Send + Sync>` and its like.
///
/// ```
/// use uvrs::task::JoinError;
///
/// let joined = uvrs::block_on(async { uvrs::spawn(async { panic!("oops") }).await });
/// let Err(JoinError::Panicked(panic)) = joined else { unreachable!() };
/// assert_eq!(panic.into_payload().downcast_ref(), Some(&"oops"));
/// ```
pub struct Panic(Box<Mutex<Box<dyn Any + Send>>>);

impl Panic {
    #[cold]
    pub(crate) fn new(payload: Box<dyn Any + Send>) -> Panic {
        Panic(Box::new(Mutex::new(payload)))
    }

    /// The value that was given to `panic!`.
    pub fn into_payload(self) -> Box<dyn Any + Send> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Carries on with the panic in the caller.
    pub fn resume(self) -> ! {
        std::panic::resume_unwind(self.into_payload())
    }
}

/// "panicked", and the message if there is one.
impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let payload = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let text = payload.downcast_ref::<String>().map(String::as_str);
        match text.or_else(|| payload.downcast_ref::<&str>().copied()) {
            Some(text) => write!(f, "panicked: {text}"),
            None => f.write_str("panicked"),
        }
    }
}

impl fmt::Debug for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_string(), f)
    }
}
