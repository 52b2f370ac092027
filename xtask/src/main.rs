//! Development commands, one module each. Run them with `cargo xtask COMMAND`.

mod conda;
mod isolation;
mod library;
mod with;
mod workspace;

use clap::Parser;

/// Development commands for uvrs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Run one command on our library, with only loopback and a time limit.
    With(with::Options),
}

fn main() -> anyhow::Result<()> {
    let command = Command::parse();
    // The shell starts in the workspace's root; paths in options stay relative to the caller.
    let sh = workspace::shell()?;
    match command {
        Command::With(options) => with::run(&sh, &options),
    }
}
