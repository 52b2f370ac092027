//! Links the shared library the way libuv's clients expect to find it.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libuv.so.1");
    // A host that exports `uv_*` symbols of its own must not capture our internal calls.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
    // Pool threads and signal handlers may outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
