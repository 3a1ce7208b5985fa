//! The `console` blocks of a page are typed into one shell, and must print what the page shows.
//!
//! `…` stands for any text. Times, shares and the ids of runs may differ.

use std::fs;

use regex_lite::Regex;
use support::Project;

use crate::manual::{Page, checkout, files, pages};

/// Printed between two commands.
const MARK: &str = "@@@";

fn steady(text: &str) -> String {
    let varying = r"\d{8}-\d{6}-\d{6}|[A-Z][a-z]{2} +\d+ \d\d:\d\d|\b[\d.]+(?: ms\b| s\b|%)";
    let text = Regex::new(varying).unwrap().replace_all(text, "N");
    text.split_whitespace().collect::<Vec<&str>>().join(" ")
}

fn shows(shown: &str, printed: &str) -> bool {
    let pieces: Vec<String> =
        steady(shown).split('…').map(|piece| regex_lite::escape(piece.trim())).collect();
    Regex::new(&format!("^{}$", pieces.join(".*"))).unwrap().is_match(&steady(printed))
}

/// Each command, and what the page shows under it.
fn session(page: &Page) -> Vec<(String, String)> {
    let text: String = page.blocks_in("console").map(|block| format!("\n{}", block.text)).collect();
    let step = |step: &str| {
        step.split_once('\n').map_or((step.into(), String::new()), |(a, b)| (a.into(), b.into()))
    };
    text.split("\n$ ").skip(1).map(step).collect()
}

/// Types the page into a shell, in a folder that holds `examples`.
fn follow(page: &Page) {
    let (project, steps) = (Project::ordinary(), session(page));
    // The ordinary user may be unable to reach the checkout.
    for file in files("examples") {
        let original = checkout().join(&file);
        project.file(&file, fs::read(&original).unwrap());
        fs::set_permissions(project.path(file), original.metadata().unwrap().permissions())
            .unwrap();
    }
    let script: String =
        steps.iter().map(|(command, _)| format!("echo {MARK}\n{command}\n")).collect();
    let shell = project.in_tier("sh").args(["-c", &format!("exec 2>&1\n{script}")]);
    let ran = shell.env("TMPDIR", &project.top).run();
    let outputs: Vec<&str> = ran.stdout.split(MARK).skip(1).collect();
    assert_eq!(outputs.len(), steps.len(), "{:?}: {ran}", page.path);
    for ((command, shown), printed) in steps.iter().zip(outputs) {
        assert!(
            shows(shown, printed),
            "{:?}: `{command}` shows\n{shown}\nbut prints{printed}",
            page.path
        );
    }
}

#[test]
fn only_times_and_what_is_left_out_may_differ() {
    assert!(shows("pass (41 ms)\n…\nreceipt: …", "pass (1.2 s)\nmore\nreceipt: /a"));
    assert!(!shows("passed after 3 laps", "passed after 2 laps"));
    assert!(!shows("pass", "pass\nand more"));
    assert!(!shows("", "an error"));
}

#[test]
fn every_page_prints_what_it_shows() {
    let pages: Vec<Page> = pages().into_iter().filter(|page| !session(page).is_empty()).collect();
    assert!(pages.len() >= 3);
    std::thread::scope(|scope| {
        for page in &pages {
            scope.spawn(|| follow(page));
        }
    });
}
