//! Runs a command, and again whenever anything in a folder changes, until Ctrl-C. A run that is
//! still going is stopped first. The command should not write to that folder itself.
//!
//! ```sh
//! cargo run --example rerun src cargo test
//! ```

use std::error::Error;
use std::ffi::OsString;
use std::io;
use std::time::Duration;

use futures_lite::FutureExt;
use uvrs::prelude::*;
use uvrs::process::{AsyncChild, Command};
use uvrs::signal::{SignalKind, signal};
use uvrs::task::Events;
use uvrs::time::timeout;
use uvrs::watch::{FsEvent, watch_recursive};

/// Saving a file is several changes. They are over after this much quiet.
const QUIET: Duration = Duration::from_millis(100);
/// How long a run has to end by itself after it is asked to.
const GRACE: Duration = Duration::from_secs(2);

async fn settled(changes: &mut Events<io::Result<FsEvent>>) -> io::Result<()> {
    changes.try_next().await?;
    while let Ok(Some(change)) = timeout(QUIET, changes.next()).await {
        change?;
    }
    Ok(())
}

/// Says how the run has ended, and then waits for ever.
async fn report<T>(child: &mut AsyncChild) -> io::Result<T> {
    eprintln!("[{}]", child.wait().await?);
    std::future::pending().await
}

async fn stop(mut child: AsyncChild) -> io::Result<()> {
    if child.signal(SignalKind::TERMINATE).is_ok() && timeout(GRACE, child.wait()).await.is_err() {
        child.kill()?;
        child.wait().await?;
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let [folder, program, rest @ ..] = &arguments[..] else {
        return Err("usage: rerun FOLDER COMMAND [ARGUMENT]...".into());
    };
    uvrs::block_on(async {
        let mut changes = watch_recursive(folder)?;
        let mut exits = signal(SignalKind::INTERRUPT)?.or(signal(SignalKind::TERMINATE)?);
        loop {
            let mut child = Command::new(program).args(rest).kill_on_close(true).spawn_async()?;
            let changed = async { settled(&mut changes).await.map(|()| true) };
            let interrupted = async { Ok(exits.next().await.is_none()) };
            let again = interrupted.or(changed).or(report(&mut child)).await?;
            stop(child).await?;
            if !again {
                return Ok(());
            }
        }
    })
}
