//! Facts about the machine and the process.

use std::io::ErrorKind;
use std::net::Ipv4Addr;
use std::thread;

use uvrs::{Code, ErrorExt, os};

#[test]
fn a_confined_thread_runs_on_its_processor_alone() {
    let allowed = os::affinity().unwrap();
    let last = *allowed.last().unwrap();
    let confined = thread::spawn(move || {
        os::set_affinity(&[last]).unwrap();
        (os::affinity().unwrap(), os::current_cpu().unwrap())
    });
    assert_eq!(confined.join().unwrap(), (vec![last], last));
    assert_eq!(os::affinity().unwrap(), allowed);
}

#[test]
fn an_impossible_affinity_is_an_error() {
    for cpus in [&[][..], &[usize::MAX]] {
        assert_eq!(os::set_affinity(cpus).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

#[test]
fn an_interface_is_found_by_name_and_by_number() {
    let interfaces = os::interface_addresses().unwrap();
    let loopback =
        interfaces.iter().find(|found| found.address.ip() == Ipv4Addr::LOCALHOST).unwrap();
    assert!(loopback.is_loopback);
    assert_eq!(loopback.netmask, Ipv4Addr::new(255, 0, 0, 0));
    let index = os::interface_index(&loopback.name).unwrap();
    assert_eq!(os::interface_name(index).unwrap(), loopback.name);
}

#[test]
fn errors_name_what_was_not_found() {
    let error = os::user(2_000_000_123).unwrap_err();
    assert_eq!(
        error.kind(),
        if cfg!(windows) { ErrorKind::Unsupported } else { ErrorKind::NotFound }
    );
    assert!(error.to_string().contains("user 2000000123"), "{error}");
    let error = os::interface_index("no\0such").unwrap_err();
    assert!(error.to_string().contains(r#""no\0such""#), "{error}");
    assert_eq!(os::priority(u32::MAX).unwrap_err().code(), Some(Code::ESRCH));
    assert_eq!(os::set_priority(0, 20).unwrap_err().code(), Some(Code::EINVAL));
}

#[test]
fn memory_is_counted_in_bytes() {
    let touched = std::hint::black_box(vec![1u8; 16 << 20]);
    let resident = os::resident_memory().unwrap();
    assert!((touched.len() as u64 / 2..os::total_memory()).contains(&resident));
    assert!(os::resource_usage().unwrap().peak_resident_memory > touched.len() as u64 / 2);
}
