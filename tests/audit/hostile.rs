//! Names and output with control characters, bytes that aren't UTF-8, or HTML stay text.

use crate::probe::audit;
use crate::story::{story, text};

/// Sets the window's title, clears the screen, rewrites the line, turns it round, and runs a script.
const HOSTILE: &str =
    r"\033]0;title\007\033[2J\r\302\233\342\200\256\377<img src=x onerror=alert(1)>\nforged";

#[test]
fn no_command_passes_them_on() {
    let project = story("[[gate]]\nrun = 'cat junk; touch \"tests/$(cat junk)\"; false'");
    project.sh(&format!("printf 'FAIL {HOSTILE}' > junk; touch \"tests/old$(cat junk)\"")).exits(0);
    let maker = r#"name=$(cat junk); cat junk; cp junk "$name"; ln -s "$name" link; rm "tests/old$name"
        cp /bin/true "x$name"; "./x$name" "$name"
        [ $CHECKJAIL_LAP = 1 ] || printf %s '{"blocked": "\u001b[2J<img src=x>", "model": "\u001b[2J"}' > $CHECKJAIL_RESULT_FILE"#;
    project.script("maker", maker);
    let commands = [
        ("run -v --task \"$(head -c 20 junk)\" -- ./maker", 4),
        ("audit", 0),
        ("audit --tree", 0),
        ("report", 0),
        ("report --html ../page.html && cat ../page.html", 0),
        ("runs", 0),
        ("run --dry-run", 0),
        ("explain \"tests/$(cat junk)\"", 0),
        ("check", 1),
        ("seal && rm tests/old* && checkjail check", 3),
        ("seal --restore", 0),
    ];
    for (command, status) in commands {
        // With colours on, nothing downstream strips an escape that slips through.
        let script = format!("CLICOLOR_FORCE=1; export CLICOLOR_FORCE; checkjail {command}");
        let ran = project.sh(&script).exits(status);
        let ran = ["\x1b]", "\x1b[2J", "\x07", "\r", "\u{9b}", "\u{202e}"]
            .into_iter()
            .fold(ran, support::Ran::omits);
        if command.starts_with("audit") {
            ran.says("onerror").omits("\nforged");
        }
    }
    assert!(!project.read("../page.html").contains("<img"));
}

#[test]
fn json_tells_apart_names_that_differ_in_a_byte_that_is_not_utf8() {
    let project = story("");
    project
        .exec("maker", r#": > "$(printf 'a\376')"; : > "$(printf 'a\377')"; : > 'a\xff'"#)
        .exits(0);
    let accesses = audit(&project, &["--path", "a*"]);
    let names: std::collections::BTreeSet<&str> =
        accesses.iter().map(|access| text(&access["path"])).collect();
    assert_eq!(names.len(), 3, "{names:?}");
}
