//! The `checkjail` binary.

fn main() -> std::process::ExitCode {
    checkjail::main()
}
