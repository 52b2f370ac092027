//! `cargo xtask fuzz`: the `fuzz_` tests, with many more cases and a new seed.

use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub struct Options {
    /// How many inputs each parser gets.
    #[arg(long, default_value_t = 200_000)]
    cases: u32,
    /// Repeat the run that printed this seed.
    #[arg(long)]
    seed: Option<u64>,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let seed = options.seed.unwrap_or_else(|| RandomState::new().hash_one(()));
    println!("--seed {seed}");
    // This profile is optimised, and still takes an overflow for a failure.
    cmd!(sh, "cargo test --profile sim --lib -p uvrs-sys -p uvrs-core -p uvrs-capi fuzz_")
        .env("PROPTEST_CASES", options.cases.to_string())
        .env("PROPTEST_RNG_SEED", seed.to_string())
        .quiet()
        .run()?;
    Ok(())
}
