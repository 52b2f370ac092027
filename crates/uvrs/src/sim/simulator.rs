//! A simulated machine, from inside a run.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use uvrs_core::dns::Query;
use uvrs_sim::{Fault, Machine, Mode};
use uvrs_sys::Result;
use uvrs_sys::dns::Hints;

use crate::{Code, Loop, Names};

/// The machine that a simulated loop is on.
///
/// ```
/// use std::time::Duration;
/// use uvrs::sim::{Fault, Simulation};
///
/// Simulation::new().rate(Fault::DatagramLoss, 1.0).run(|lp| {
///     // The network comes back after a minute.
///     lp.set_timeout(Duration::from_secs(60), |lp| {
///         lp.simulator().unwrap().set_rate(Fault::DatagramLoss, 0.0);
///     });
///     lp.run();
/// });
/// ```
pub struct Simulator {
    pub(super) machine: Machine,
    seed: u64,
    hosts: Vec<(String, IpAddr)>,
}

impl Loop {
    /// The machine that the loop is on, if it is a simulated one.
    pub fn simulator(&self) -> Option<&Simulator> {
        self.inner.simulator.get()
    }
}

impl Simulator {
    pub(super) fn new(machine: &Machine, seed: u64, hosts: &[(String, IpAddr)]) -> Simulator {
        let own = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        let hosts = hosts.iter().cloned().chain(own.map(|ip| ("localhost".into(), ip)));
        Simulator { machine: machine.clone(), seed, hosts: hosts.collect() }
    }

    /// The seed of this run. Seed the scenario's own random choices from it.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// How the kernel takes writes.
    pub fn mode(&self) -> Mode {
        self.machine.mode()
    }

    /// Changes the chance of a fault from now on. It panics unless that is from 0 to 1.
    #[track_caller]
    pub fn set_rate(&self, fault: Fault, rate: f64) {
        self.machine.set_rate(fault, rate);
    }

    /// How often a fault has struck so far.
    pub fn injected(&self, fault: Fault) -> u64 {
        self.machine.injected(fault)
    }

    /// How much simulated time has passed.
    pub fn elapsed(&self) -> Duration {
        self.machine.elapsed()
    }

    /// How many sockets and pipes are open, for finding leaks.
    pub fn open_descriptors(&self) -> usize {
        self.machine.open_descriptors()
    }

    /// A digest of the loop's calls so far, with their times and results. If two runs of one seed
    /// differ in it, the program depends on something outside the simulation.
    pub fn digest(&self) -> u64 {
        self.machine.digest()
    }

    /// The answer to a lookup. The system's resolver only parses addresses, and asks nobody.
    pub(crate) fn lookup(
        &self,
        host: &str,
        service: &str,
        hints: Hints,
    ) -> Result<Vec<SocketAddr>> {
        let by_name = hints.flags & Hints::NUMERIC_HOST == 0;
        let flags = hints.flags & !Hints::CONFIGURED_ONLY | Hints::NUMERIC_HOST;
        let parse = |host: &str| -> Result<Vec<SocketAddr>> {
            let (host, service) = (Some(host.as_bytes()), Some(service.as_bytes()));
            let query = Query::new(host, service, Some(Hints { flags, ..hints }))?;
            Ok(query.run()?.addresses().collect())
        };
        let known =
            self.hosts.iter().filter(|(name, _)| by_name && name.eq_ignore_ascii_case(host));
        let found: Vec<_> = known.flat_map(|(_, ip)| parse(&ip.to_string())).flatten().collect();
        if found.is_empty() { parse(host) } else { Ok(found) }
    }

    pub(crate) fn reverse(&self, address: SocketAddr) -> Result<Names> {
        let known = self.hosts.iter().find(|&&(_, ip)| ip == address.ip());
        let (host, _) = known.cloned().ok_or(Code::EAI_NONAME)?;
        Ok(Names { host, service: address.port().to_string() })
    }

    /// What fills a buffer with bytes that follow from the seed.
    pub(crate) fn random_source(&self) -> impl FnOnce(&mut [u8]) + Send + use<> {
        let mut rng = self.machine.rng();
        move |bytes| rng.fill(bytes)
    }
}

impl fmt::Debug for Simulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulator").field("seed", &self.seed).finish_non_exhaustive()
    }
}
