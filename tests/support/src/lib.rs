//! What the tests of the `checkjail` binary share: a temporary project, and ways to run in it.

mod container;
mod invocation;
mod lan;
mod project;
mod server;
pub mod tools;

use std::time::{Duration, Instant};

pub use invocation::{Invocation, Ran, Running};
pub use lan::{Echo, Lan, with_only_loopback};
pub use project::{ORDINARY_USER, Project, Setting, Tier, User};
pub use rustix::process::Signal;
pub use serde_json::{Value, json};
pub use server::Server;

/// Declares a test four times: in each tier, as root and as an ordinary user.
///
/// `jail_test!(name, |project| { … })`; with `full:` or `landlock:` before the name, in that tier
/// alone. With `one_user:` it runs in both tiers but not as root, for a slow test that isn't about
/// the jail's strength.
#[macro_export]
macro_rules! jail_test {
    ($name:ident, $body:expr) => {
        $crate::jail_test!(@each $name, $body, full_as_root Full Root, full_as_user Full Ordinary,
            landlock_as_root Landlock Root, landlock_as_user Landlock Ordinary);
    };
    (full: $name:ident, $body:expr) => {
        $crate::jail_test!(@each $name, $body, full_as_root Full Root, full_as_user Full Ordinary);
    };
    (landlock: $name:ident, $body:expr) => {
        $crate::jail_test!(@each $name, $body, landlock_as_root Landlock Root, landlock_as_user Landlock Ordinary);
    };
    (one_user: $name:ident, $body:expr) => {
        $crate::jail_test!(@each $name, $body, full_as_user Full Ordinary, landlock_as_user Landlock Ordinary);
    };
    (@each $name:ident, $body:expr, $($test:ident $tier:ident $user:ident),+) => {
        mod $name {
            #[allow(unused_imports)]
            use super::*;

            const BODY: fn(&$crate::Project) = $body;
            $(#[test]
            fn $test() {
                BODY(&$crate::Project::new($crate::Setting { tier: $crate::Tier::$tier, user: $crate::User::$user }));
            })+
        }
    };
}

/// Waits for something that another process brings about, and fails after a minute.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
