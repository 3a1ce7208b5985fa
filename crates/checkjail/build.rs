//! Stops a build for another system with one sentence. Every dependency is declared for Linux
//! alone, so that none can fail first with errors of its own.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system != "linux") {
        println!(
            "cargo::error=checkjail needs a Linux kernel: build and run it in a Linux VM, or in WSL 2 on Windows."
        );
    }
}
