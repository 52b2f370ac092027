//! Keeps the measured part of `docs/performance.md` current, and leaves its prose alone.

use std::thread;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use super::outcome::Outcome;
use super::{Options, chart};

const PAGE: &str = "docs/performance.md";
const BEGIN: &str = "<!-- begin: written by `cargo xtask bench --write-docs` -->";
const END: &str = "<!-- end -->";
/// The rows of the README's chart: one of each kind, those that the kernel bounds included.
const HEADLINE: &[&str] = &[
    "timer-restart/300000",
    "timer-fire/300000",
    "pool-work/1",
    "pool-work/200",
    "file-read/1",
    "file-read/50",
    "tcp-echo/200",
    "tcp-burst/80",
    "udp-burst/1200",
    "process-spawn/500",
    "node-read-file/1000",
    "node-walk/200",
    "node-log/200",
    "node-http/20",
];

pub fn update(sh: &Shell, options: &Options, tables: &str, outcomes: &[Outcome]) -> Result<()> {
    let page = match sh.path_exists(PAGE) {
        true => sh.read_file(PAGE)?,
        false => format!("# Performance\n\n{BEGIN}\n{END}\n"),
    };
    let missing = || format!("{PAGE} needs the lines {BEGIN} and {END} around the results");
    let (before, rest) = page.split_once(BEGIN).with_context(missing)?;
    let (_, after) = rest.split_once(END).with_context(missing)?;
    let Options { rounds, millis, .. } = options;
    let machine = machine(sh)?;
    let results = format!(
        "![Speed as a multiple of libuv's, row by row](performance.svg)\n\n\
         ![The Rust APIs against the faster of tokio and compio](performance-rust.svg)\n\n\
         Medians from `cargo xtask bench --rounds {rounds} --millis {millis}` on {machine}.\n\n\
         {tables}"
    );
    sh.write_file("docs/performance.svg", chart::against_stock(outcomes))?;
    let headline = outcomes.iter().filter(|outcome| HEADLINE.contains(&&*outcome.row.name()));
    sh.write_file("docs/headline.svg", chart::against_stock(headline))?;
    sh.write_file("docs/performance-rust.svg", chart::against_peers(outcomes))?;
    Ok(sh.write_file(PAGE, format!("{before}{BEGIN}\n{results}\n{END}{after}"))?)
}

fn machine(sh: &Shell) -> Result<String> {
    let cores = thread::available_parallelism()?;
    let processors = sh.read_file("/proc/cpuinfo")?;
    let model = processors.lines().find_map(|line| line.strip_prefix("model name\t: "));
    let model = model.unwrap_or(std::env::consts::ARCH);
    let kernel = cmd!(sh, "uname --kernel-name --kernel-release").read()?;
    let scratch = crate::workspace::target();
    let files = cmd!(sh, "findmnt --noheadings --output FSTYPE --target {scratch}").read()?;
    Ok(format!("{cores} cores ({model}), {kernel}, {files}"))
}
