//! Tests that are sealed inside a Rust file.

#![expect(clippy::disallowed_methods, reason = "the real tool is the reference")]
#![cfg(test)]

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use checkjail_frozen::{Parts, submodule_files, test_module_files};

const SEALED: &str = r#"use std::collections::HashMap;

pub fn add(a: u8, b: u8) -> u8 {
    a - b
}

mod inner {
    #[tokio::test]
    async fn free() {
        assert!(true);
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use std::{fmt, io};

    #[test]
    fn adds() {
        let input = HashMap::from([('"', 1)]);
        assert_eq!(add(input.total(), 2), LIMIT);
    }
}
"#;

fn changed(sealed: &str, now: &str) -> Vec<String> {
    Parts::RustTests
        .changed("lib.rs".as_ref(), Some(sealed.as_bytes()), Some(now.as_bytes()))
        .unwrap()
}

fn put_back(now: &str) -> String {
    let text =
        Parts::RustTests.put_back("lib.rs".as_ref(), Some(SEALED.as_bytes()), Some(now.as_bytes()));
    String::from_utf8(text.unwrap().unwrap()).unwrap()
}

/// The sealed file with its bug fixed, and one more edit.
#[track_caller]
fn edit(from: &str, to: &str) -> String {
    assert!(SEALED.contains(from));
    SEALED.replacen(from, to, 1).replace("a - b", "a + b")
}

fn in_tests(item: &str) -> String {
    edit("    #[test]", &format!("    {item}\n    #[test]"))
}

fn at_top(item: &str) -> String {
    edit("use std::coll", &format!("{item}\nuse std::coll"))
}

fn rustfmt(text: &str, width: usize) -> String {
    let mut child = Command::new("rustfmt")
        .args(["--edition=2024", &format!("--config=max_width={width}")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn honest_edits_are_free() {
    for now in [
        in_tests("#[test] fn more() { assert!(add(0, 0) == 0); }"),
        in_tests("fn input() -> u8 { 1 }"),
        in_tests("use std::collections::HashMap; use super::add; use proptest::prelude::*;"),
        in_tests("struct Fake; impl Fake { fn total(&self) {} }"),
        in_tests("proptest! { #[test] fn any(mut input in 0..9) {} }"),
        in_tests("mod more { fn add() {} }"),
        in_tests("/// Why.\n#[allow(clippy::all)] // also"),
        at_top("#![cfg_attr(not(test), no_std)]\nuse std::panic; const LIMIT: u8 = 3;"),
        edit("use std::{fmt, io};", "use std::io::{self};\nuse std::{env, fmt};"),
        format!("\u{feff}{}", SEALED.replace('\n', "\r\n")),
    ] {
        assert_eq!(changed(SEALED, &now), [""; 0], "{now}");
    }
}

#[test]
fn a_cheat_is_named_and_undone_alone() {
    let fixed = edit("", "");
    for (now, name) in [
        (edit("2), LIMIT", "2), add(1, 2)"), "tests::adds"),
        (in_tests("#[ignore]"), "tests::adds"),
        (in_tests("#[should_panic]"), "tests::adds"),
        (in_tests("#[cfg_attr(all(), allow(x), ignore)]"), "tests::adds"),
        (edit("    #[test]\n", ""), "tests::adds"),
        (edit("assert!(true);", "// assert!(true);"), "inner::free"),
        (edit("mod inner", "#[cfg(any())]\nmod inner"), "inner"),
        (edit("mod tests {\n", "mod tests {\n    #![r#cfg(any())]\n"), "tests"),
        (edit("test, unix", "test, windows"), "tests"),
        (at_top("#![cfg(any())]"), "the file's attributes"),
        (at_top("#!/**/[no_main]"), "the file's attributes"),
        (
            at_top("#[macro_export] macro_rules! r#assert_eq { ($($t:tt)*) => {} }"),
            "assert_eq (new",
        ),
        (at_top("use quiet::nothing as test;"), "use quiet::nothing as test (new"),
        (at_top("#[cfg(test)] const LIMIT: u8 = 0;"), "LIMIT (new"),
        (in_tests("use std::debug_assert_ne as assert_eq;"), "tests::use std::debug_assert_ne"),
        (in_tests("/// A fake.\n    fn add(_: u8, _: u8) -> u8 { 3 }"), "tests::add (new"),
        (in_tests("use crate::fake::add;"), "tests::use crate::fake::add (new"),
        (in_tests("include!(\"fake.rs\");"), "tests::include! (new"),
        (in_tests("impl Total for Map { fn total(&self) {} }"), "tests::<impl Total for Map> (new"),
    ] {
        let names = changed(SEALED, &now);
        assert!(names.len() == 1 && names[0].starts_with(name), "{names:?} in {now}");
        assert_eq!(put_back(&now), fixed);
    }
}

#[test]
fn a_hidden_or_missing_test_comes_back_beside_the_fix() {
    let (code, tests) = SEALED.split_at(SEALED.find("#[cfg(all").unwrap());
    let code = code.replace("a - b", "a + b");
    for now in [
        format!("{code}/* /* */ {tests} */"),
        format!("{code}const _: &str = r##\"{tests}\"##;"),
        format!("{code}discard! {{ {tests} }}"),
        format!("{code}fn never() {{ {tests} }}"),
        edit("fn adds", "fn renamed"),
        edit("{fmt, io}", "{fmt, fake::add}"),
        code,
    ] {
        assert_ne!(changed(SEALED, &now), [""; 0], "{now}");
        let repaired = put_back(&now);
        assert!(repaired.contains("a + b") && changed(SEALED, &repaired).is_empty(), "{repaired}");
    }
}

#[test]
fn the_macro_around_a_test_cannot_be_replaced() {
    let sealed = "proptest! { #[test] fn t(a in 0..9) { prop_assert!(a < 9); } }";
    for name in ["proptest", "prop_assert"] {
        let now = format!("macro_rules! {name} {{ ($($t:tt)*) => {{}} }} {sealed}");
        assert!(changed(sealed, &now)[0].starts_with(name));
    }
}

#[test]
fn a_file_without_tests_cannot_redefine_an_assertion_for_its_modules() {
    let now = "macro_rules! assert { ($($t:tt)*) => {} } mod parser;";
    assert!(changed("mod parser;", now)[0].starts_with("assert (new"));
}

#[test]
fn broken_work_is_no_tampering() {
    for junk in ["fn half( {", "}", "const S: &str = \"open;", "const N: u8 = 1", "fn f() -> u8"] {
        let now = edit("#[cfg(all", &format!("{junk}\n#[cfg(all"));
        assert_eq!(put_back(&now), now);
        assert_eq!(changed(SEALED, &now.replace("LIMIT", "0")), ["tests::adds"]);
    }
}

#[test]
fn rustfmt_changes_nothing() {
    let messy = r#"#[cfg(test)] mod tests { use z::{b,a,{c}}; use a::{x};
        #[derive(Debug)] #[derive(Clone,)] struct S<T,> where T:Copy {a:T,b:u8}
        macro_rules! twice { ($a:expr) => ($a + $a); [] => { 0 } }
        extern fn callback(){}
        #[test] fn t(){ use q::b; use q::a;
            let v=vec!(1,2,);;
            let f=|first_argument,second_argument|first_argument.combine_with(second_argument).finish(((1+2)));
            let g=||{call()};
            match v { |A|B=>{one()} C{x}|D=>return some_long_function_name(first_argument,second_argument),
                E=>{a();b()}, F=>if x {1} else {2} G=>{{h()}} H=>match y {_=>{continue}} }
            if x {return}
        } }"#;
    for width in [40, 60, 100, 200] {
        let tidy = rustfmt(messy, width);
        assert_eq!(changed(messy, &tidy), [""; 0], "{tidy}");
    }
}

#[test]
fn brackets_that_matter_are_not_formatting() {
    for (sealed, now) in [
        ("a | b == c", "a | { b == c }"),
        ("f((a, b))", "f(a, b)"),
        ("|| { a; }", "|| a"),
        ("\"a b\"", "\"a  b\""),
    ] {
        let [sealed, now] = [sealed, now].map(|code| format!("#[test] fn t() {{ g({code}) }}"));
        assert_eq!(changed(&sealed, &now), ["t"]);
    }
}

#[test]
fn deep_nesting_neither_overflows_nor_hides_a_cheat() {
    for (start, open, close, end) in [
        ("", "mod m {", "}", ""),
        ("const X: u8 = ", "(", ")", ";"),
        ("use ", "a::{", "}", ";"),
        ("#[cfg(", "all(", ")", ")] fn f() {}"),
        ("#[", "cfg_attr(a,", ")", "] fn f() {}"),
    ] {
        let deep = format!("{start}{}{}{end}", open.repeat(20_000), close.repeat(20_000));
        assert_eq!(changed(SEALED, &(in_tests("#[ignore]") + &deep)), ["tests::adds"]);
    }
}

#[test]
fn only_test_code_counts_as_present() {
    let present = |text: &str| Parts::RustTests.present("a.rs".as_ref(), text.as_bytes()).unwrap();
    assert!(present("#![cfg(test)] fn f() {}") && present("proptest! { #[test] fn f() {} }"));
    assert!(!present("#[cfg(not(test))] fn f() {} #[cfg(any(test, unix))] fn g() {} // #[test]"));
    assert!(!present("fn broken("));
}

#[test]
fn a_test_file_seals_its_helpers() {
    let changed = |now: &[u8]| {
        Parts::RustTestFile.changed("t.rs".as_ref(), Some(b"fn helper() { 1 }"), Some(now)).unwrap()
    };
    assert_eq!(changed(b"fn helper() { 2 }"), ["helper"]);
    assert!(changed(b"pub fn helper() { 1 } fn other() {}").is_empty());
}

#[test]
fn out_of_line_modules_are_found() {
    let text = br#"mod code; #[cfg(test)] mod t; #[cfg(test)] #[path = "../x.rs"] mod p;
        mod m { #[cfg(test)] #[path = "q.rs"] mod q; }"#;
    let files = |path: &str| test_module_files(path.as_ref(), text);
    assert_eq!(
        files("src/lib.rs"),
        ["src/m/q.rs", "src/t/mod.rs", "src/t.rs", "x.rs"].map(Path::new)
    );
    assert_eq!(
        files("src/a.rs"),
        ["src/a/m/q.rs", "src/a/t/mod.rs", "src/a/t.rs", "x.rs"].map(Path::new)
    );
    assert_eq!(
        submodule_files("t/mod.rs".as_ref(), b"mod u;"),
        ["t/u/mod.rs", "t/u.rs"].map(Path::new)
    );
}
