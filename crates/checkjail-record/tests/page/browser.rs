//! The page in a real Chromium, driven by `harness.html`.

#![expect(clippy::disallowed_methods, reason = "the real tool is the reference")]

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::story::{HOSTILE, Story};

#[test]
fn the_filter_works_and_hostile_names_run_no_script() {
    let story = Story::two_laps(HOSTILE);
    let (page, folder) = (story.page(), story.folder.path());
    // Escaping must hold alone, and so must the policy: the harness plants a script in each copy.
    fs::write(folder.join("no-policy.html"), page.replace("http-equiv", "name")).unwrap();
    fs::write(folder.join("report.html"), page).unwrap();
    fs::write(folder.join("harness.html"), include_str!("harness.html")).unwrap();

    let output = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update"])
        .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", folder.join("profile").display()))
        .args(["--allow-file-access-from-files", "--dump-dom"])
        .arg(folder.join("harness.html"))
        .env("HOME", folder)
        .output()
        .expect("chromium is on PATH");

    let dom = String::from_utf8_lossy(&output.stdout);
    let body = dom.split_once("<body>").and_then(|(_, rest)| rest.split_once("</body>"));
    let seen = body.and_then(|(body, _)| serde_json::from_str::<Value>(body).ok());
    let expected = json!({
        "all": ["denied write", "write", "mkdir"],
        "text": ["write"],
        "role": ["mkdir"],
        "denied": ["denied write"],
        "styled": true,
        "hit": [false, false],
        "planted": [false, true],
    });
    assert_eq!(seen, Some(expected), "{output:?}");
}
