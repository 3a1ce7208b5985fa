//! Where `cargo xtask test` puts the programs that tests need.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Under root, a place that the ordinary test user can read too.
pub fn folder() -> PathBuf {
    if rustix::process::geteuid().is_root() {
        return "/opt/checkjail-test-tools".into();
    }
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("the checkout")
        .join("target/test-tools")
}

/// The `PATH` of every test.
pub fn path() -> OsString {
    let own =
        ["rust/bin", "python/bin", "node/node_modules/.bin", "bin"].map(|bin| folder().join(bin));
    let system = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin"].map(PathBuf::from);
    std::env::join_paths(own.into_iter().chain(system)).expect("no colon in the path")
}
