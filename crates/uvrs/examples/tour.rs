//! A tour of the loop: timers, files, DNS, TCP and the pool, with the phase of each callback.

use std::fmt::Display;
use std::io;
use std::time::{Duration, Instant};

use uvrs::{Hook, Loop, TcpListener, TcpStream};

fn say(lp: &Loop, what: impl Display) {
    let phase = lp.phase().map_or("main".to_owned(), |phase| format!("{phase:?}").to_lowercase());
    println!("{phase:>8} | {what}");
}

/// Ends the tour if a step has failed.
fn expect<T>(result: io::Result<T>) -> T {
    result.unwrap_or_else(|error| {
        eprintln!("tour: {error}");
        std::process::exit(1)
    })
}

fn queues_and_hooks(lp: &Loop) {
    lp.set_immediate(|lp| say(lp, "an immediate, just after the poll"));
    lp.queue_microtask(|lp| say(lp, "a microtask, after every next-tick"));
    lp.next_tick(|lp| say(lp, "a next-tick, before anything else"));
    Hook::idle(lp, |hook| {
        say(hook.event_loop(), "an idle hook, early in the turn");
        hook.stop();
    });
    Hook::prepare(lp, |hook| {
        say(hook.event_loop(), "a prepare hook, just before the poll");
        hook.close_then(|lp| say(lp, "that hook's close callback"));
    });
}

fn timers(lp: &Loop) {
    let (start, delay) = (Instant::now(), Duration::from_millis(20));
    lp.set_timeout(delay, move |lp| {
        say(lp, format_args!("a timeout of {delay:?}, after {:.2?}", start.elapsed()));
    });
    let mut calls = 0;
    lp.set_interval(Duration::from_millis(5), move |timer| {
        calls += 1;
        say(timer.event_loop(), format_args!("an interval, call {calls} of 3"));
        if calls == 3 {
            timer.stop();
        }
    });
}

fn files(lp: &Loop) {
    let program = expect(std::env::current_exe());
    lp.fs().read(program, |lp, bytes| {
        say(lp, format_args!("read this program's file: {} bytes", expect(bytes).len()));
        lp.next_tick(|lp| say(lp, "a next-tick, straight after that callback"));
    });
}

fn network(lp: &Loop) -> io::Result<()> {
    let listener = TcpListener::bind(lp, ([127, 0, 0, 1], 0))?;
    let port = listener.local_addr()?.port();
    listener.start(|listener, connection| {
        say(listener.event_loop(), "the server accepted a connection");
        listener.close();
        expect(expect(connection).read_start(|stream, bytes| {
            stream.write(expect(bytes).to_ascii_uppercase(), |_, written| expect(written));
        }));
    })?;
    lp.dns().ipv4().lookup("localhost", port, |lp, addresses| {
        let address = expect(addresses)[0];
        say(lp, format_args!("looked up localhost: {}", address.ip()));
        TcpStream::connect(lp, address, |_, stream| expect(ask(&expect(stream))));
    });
    Ok(())
}

fn ask(stream: &TcpStream) -> io::Result<()> {
    say(stream.event_loop(), format_args!("the client connected to {}", stream.peer_addr()?));
    stream.write("hello", |stream, written| {
        expect(written);
        say(stream.event_loop(), "the client's write finished");
    });
    stream.shutdown(|_, ended| expect(ended));
    let mut answer = Vec::new();
    stream.read_start(move |stream, bytes| match expect(bytes) {
        [] => say(stream.event_loop(), format_args!("the client read {}", answer.escape_ascii())),
        bytes => answer.extend_from_slice(bytes),
    })
}

fn pool(lp: &Loop) {
    let is_prime = |n: &u32| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
    lp.queue_work(
        move || (2..100_000).filter(is_prime).count(),
        |lp, count| {
            let count = expect(count.map_err(io::Error::from));
            say(lp, format_args!("a pool thread counted {count} primes below 100,000"));
        },
    );
}

fn main() -> io::Result<()> {
    let lp = Loop::new()?;
    println!("   phase | callback");
    queues_and_hooks(&lp);
    timers(&lp);
    files(&lp);
    network(&lp)?;
    pool(&lp);
    lp.run();
    say(&lp, format_args!("nothing left to wait for, after {} turns", lp.metrics().turns));
    Ok(())
}
