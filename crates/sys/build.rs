//! Tells the crate that it is built with ThreadSanitizer, which stable Rust's `cfg` cannot ask.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(thread_sanitizer)");
    if std::env::var("CARGO_CFG_SANITIZE").is_ok_and(|names| names.contains("thread")) {
        println!("cargo::rustc-cfg=thread_sanitizer");
    }
}
