//! Each message that `docs/messages.md` quotes in bold is one that the source holds.

use std::fs;

use regex_lite::Regex;

use crate::architecture::sources;
use crate::manual::checkout;

/// Whether one line of `code` has all the pieces of `message`, in order. `…` stands for any text.
fn holds(code: &str, message: &str) -> bool {
    let pieces: Vec<&str> = message.split('…').map(str::trim).collect();
    code.match_indices(pieces[0]).any(|(start, _)| {
        let line = code[start..].lines().next().unwrap();
        pieces.iter().try_fold(line, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
    })
}

#[test]
fn a_message_is_found_only_whole_and_on_one_line() {
    let code = "\"the gate {name} fails\"\n\"twice\"";
    assert!(holds(code, "the gate … fails"));
    for message in ["the gate fails", "fails … the gate", "the gate … twice"] {
        assert!(!holds(code, message), "{message}");
    }
}

#[test]
fn every_quoted_message_is_in_the_source() {
    let files = sources("crates");
    let lines = files.iter().flat_map(|(_, text)| text.lines());
    let code: String = Vec::from_iter(lines.filter(|line| line.contains('"'))).join("\n");
    let page = fs::read_to_string(checkout().join("docs/messages.md")).unwrap();
    let bold = Regex::new(r"\*\*(.+?)\*\*").unwrap();
    let quoted: Vec<String> = bold.captures_iter(&page).map(|found| found[1].into()).collect();
    assert!(quoted.len() >= 50, "only {} messages were found", quoted.len());
    let missing: Vec<&String> = quoted.iter().filter(|message| !holds(&code, message)).collect();
    assert!(missing.is_empty(), "the source doesn't say {missing:#?}");
}
