//! `uvrs-bench SUBJECT WORKLOAD SIZE MILLIS`, as `bench/README.md` describes.

mod http;
mod runtime;
mod stopwatch;
mod tasks;

use std::process::ExitCode;
use std::time::Duration;

use crate::runtime::{Runtime, Tokio, Uvrs};
use crate::stopwatch::Stopwatch;

/// Runs a workload, or gives none if there is no such thing.
fn run<R: Runtime>(workload: &str, size: usize, watch: &'static Stopwatch) -> Option<()> {
    match workload {
        "task-spawn" => R::block_on(tasks::spawn::<R>(size, false, watch)),
        "task-yield" => R::block_on(tasks::spawn::<R>(size, true, watch)),
        "task-bytes" => R::block_on(tasks::bytes::<R>(size, watch)),
        "task-timer-delay" => R::block_on(tasks::timer_delay::<R>(size, watch)),
        "hyper-wrk" => R::block_on(http::under_wrk::<R>(size, watch)),
        _ => return None,
    }
    Some(())
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = |index: usize| arguments.get(index)?.parse::<usize>().ok();
    let ([subject, workload, _, _], Some(size), Some(millis)) =
        (&arguments[..], number(2), number(3))
    else {
        eprintln!("usage: uvrs-bench SUBJECT WORKLOAD SIZE MILLIS");
        return ExitCode::from(2);
    };
    let watch = Box::leak(Box::new(Stopwatch::new(Duration::from_millis(millis as u64))));
    let ran = match subject.as_str() {
        "uvrs-async" => run::<Uvrs>(workload, size, watch),
        "tokio" => run::<Tokio>(workload, size, watch),
        _ => None,
    };
    println!("{}", serde_json::json!(ran.map(|()| watch.report())));
    ExitCode::SUCCESS
}
