//! `cargo xtask with COMMAND..`: tries any command on our library.

use std::env;
use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;
use xshell::Shell;

use crate::conda::{Environment, STOCK_LIBUV};
use crate::{isolation, library};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    library: library::Choice,
    /// Take the program from this conda-forge package, such as `nodejs`.
    #[arg(long, value_name = "PACKAGE")]
    from: Option<String>,
    /// End the command after this many seconds.
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    program: String,
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let preload = library::preload(&options.library.resolve(sh)?)?;
    let program = match &options.from {
        Some(package) => {
            Environment::install(sh, package, &[STOCK_LIBUV, package])?.program(&options.program)
        }
        None => options.program.clone().into(),
    };
    sh.change_dir(env::current_dir()?);
    let command = isolation::command(sh, Duration::from_secs(options.seconds));
    Ok(command.arg(preload).arg(program).args(&options.arguments).run()?)
}
