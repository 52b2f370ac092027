//! `cargo xtask loom`: the models of the protocols between threads, which are the `loom_` tests.

use anyhow::Result;
use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub struct Options {
    /// Try this many preemptions in each run, instead of each model's two or three.
    #[arg(long, value_name = "N")]
    preemptions: Option<u8>,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    cmd!(sh, "cargo test --profile loom --lib --package uvrs-sys --package uvrs-core loom_")
        .env("CARGO_ENCODED_RUSTFLAGS", "--cfg=loom")
        .envs(options.preemptions.map(|count| ("LOOM_MAX_PREEMPTIONS", count.to_string())))
        .quiet()
        .run()?;
    Ok(())
}
