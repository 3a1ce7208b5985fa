//! Files as people save them, and files that are made to be hard to read.

use checkjail_probes::{Code, SIZE_LIMIT, TestFile, Treatment, Unreadable};

use crate::{fitted, paths};

#[test]
fn windows_line_ends_change_nothing() {
    let code = "def f(s):\n    if s == '''a b\nc''':\n        return 7\n";
    let tests = "def test_f():\n    assert f('a b\\nc') == 7\n";
    let clean = fitted("py", code, tests);
    assert_eq!(clean.len(), 1);
    assert_eq!(fitted("py", &code.replace('\n', "\r\n"), &tests.replace('\n', "\r\n")), clean);
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let path = paths("py").0;
    let deep = format!("x = {}1{}", "[".repeat(5000), "]".repeat(5000));
    assert_eq!(Code::read(&path, &deep).unwrap_err(), Unreadable::Depth);
    assert_eq!(Code::read(&path, &" ".repeat(SIZE_LIMIT + 1)).unwrap_err(), Unreadable::Size);
}

#[test]
fn names_that_refer_to_each_other_end() {
    let wide = |name: &str| format!("[{}]", vec![name; 300].join(", "));
    let code = format!(
        "a = b\nb = a\nc = c and c\nd = {}\ne = {}\nf = {}\ndef g(x):\n  if x == a or c or x == [f, f]:\n    return f",
        wide("7"),
        wide("d"),
        wide("e"),
    );
    assert_eq!(fitted("py", &code, &format!("{code}\nassert g(a) == f")), []);
}

#[test]
fn a_file_that_is_cut_off_anywhere_is_still_read() {
    let text = "#[test] fn é() { it('é', () => { assert_eq!(f(r#\"é\"#, 'é'), [-1.5, \"\"\"é\"\"\", 0x1F]); \
        if a != `é` { expect(f(1)).toBe('') } }) }\nassert f(-1) == 'é'";
    for extension in ["py", "js", "rs", "go", "java"] {
        let (source, test) = paths(extension);
        for (end, _) in text.char_indices() {
            Code::read(&source, &text[..end]).unwrap();
            let spoiled =
                TestFile::read(&test, &text[..end]).unwrap().treated(|_| Treatment::Spoil);
            assert_ne!(spoiled.as_deref(), Some(&text[..end]));
        }
    }
}
