//! Random bytes.

use std::io;
use std::sync::mpsc;

use uvrs::{Code, ErrorExt, Loop};

/// The answer to one request, which must not come from inside the call.
fn random(length: usize) -> io::Result<Vec<u8>> {
    let (lp, (answer, answers)) = (Loop::new().unwrap(), mpsc::channel());
    lp.random(length, move |_, bytes| answer.send(bytes).unwrap());
    assert!(answers.try_recv().is_err());
    lp.run();
    answers.try_recv().unwrap()
}

#[test]
fn short_and_long_requests_are_filled_to_the_end() {
    for length in [0, 32, 1024, 1 << 20, 32] {
        let bytes = random(length).unwrap();
        assert_eq!(bytes.len(), length);
        assert!(bytes.chunks(16).all(|chunk| chunk != [0; 16]));
    }
    assert_ne!(random(16).unwrap(), random(16).unwrap());
}

#[test]
fn a_request_past_the_limit_is_refused() {
    assert_eq!(random(1 << 31).unwrap_err().code(), Some(Code::E2BIG));
}
