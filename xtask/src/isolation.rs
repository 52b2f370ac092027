//! Commands that reach no network but loopback, and cannot run for ever.

use std::time::Duration;

use xshell::{Cmd, Shell, cmd};

/// The start of a command line that runs the rest in a new network namespace, for at most `limit`.
///
/// Add `NAME=value` settings, which reach only the program, then the program and its arguments.
/// At the limit its process group is ended and the status is 124.
pub fn command(sh: &Shell, limit: Duration) -> Cmd<'_> {
    // Other users get the right to bring up `lo` from a user namespace, and give it up again.
    let (gain, give_up): (&[&str], &[&str]) = if rustix::process::geteuid().is_root() {
        (&[], &[])
    } else {
        (&["--map-current-user", "--keep-caps"], &["setpriv", "--inh-caps=-all"])
    };
    let script = r#"ip link set lo up && exec "$@""#;
    let seconds = limit.as_secs_f64().to_string();
    cmd!(sh, "unshare --net {gain...} sh -c {script} sh {give_up...}")
        .args(["timeout", "--verbose", "--kill-after=5", &seconds, "env"])
        .quiet()
}
