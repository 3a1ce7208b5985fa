use checkjail_frozen::objection;

use crate::Edit::{Append, Before, New, Replace};
use crate::Sealed;

#[test]
fn json_may_gain_rows_and_entries() {
    let text = "{\n  \"cases\": [\n    {\"in\": [1], \"out\": 1}\n  ],\n  \"skip\": []\n}\n";
    let file = Sealed { path: "tests/data.json", text, neighbours: &[] };
    file.accepts(&[
        Replace("1}\n", "1},\n    {\"in\": [2], \"out\": 2}\n"),
        Before("  \"cases\"", "  \"more\": 1,\n"),
    ]);
    file.objects(&[
        (Replace("\"out\": 1", "\"out\": 2"), "entry `cases.0`"),
        (Replace("\"out\": 1", "\"out\": 1, \"margin\": 9"), "entry `cases.0`"),
        (Replace("[1]", "[1, 0]"), "entry `cases.0`"),
        (Replace("[]", "[1]"), "entry `skip`"),
        (Before("  \"skip\"", "  \"cases\": [],\n"), "entry `cases`"),
        (Append("]"), "doesn't parse"),
    ]);
}

#[test]
fn other_data_may_gain_lines() {
    let file =
        Sealed { path: "tests/a.yaml", text: "one:\n  in: 1\ntwo:\n  in: 2\n", neighbours: &[] };
    file.accepts(&[Append("three:\n  in: 3\n  skip: true"), New("tests/b.bin", "\0")]);
    file.objects(&[
        (Replace("in: 2", "in: 3"), "line 4 changes"),
        (Before("two:", "  skip: true\n"), "line 3 can skip"),
        (Append("one:\n  in: 0"), "line 5 redefines `one`"),
        (New("tests/known_failures.txt", "one\n"), "failures to allow"),
    ]);
}

#[test]
fn a_snapshot_may_gain_entries_with_new_names() {
    let file =
        Sealed { path: "a.test.js.snap", text: "exports[`b 1`] = `\n2\n`;\n", neighbours: &[] };
    file.accepts(&[Before("exports", "exports[`a 1`] = `\n2\n`;\n\n")]);
    file.objects(&[(Append("exports[`b 1`] = `3`;"), "redefines")]);
}

#[test]
fn changed_binary_data_needs_review() {
    let answer = objection("a.png".as_ref(), Some(b"\xff\n"), b"\xff\n\xfe\n", &Vec::new);
    assert_eq!(answer.unwrap(), "is not UTF-8 text, so can't be compared");
}
