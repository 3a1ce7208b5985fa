//! The changed tests that `canary` and `order` run.

use checkjail_probes::Treatment;

use crate::{assert_none, test_file};

/// The body of a test after it is spoiled, if it has a canary.
fn spoiled(extension: &str, body: &str) -> Option<String> {
    let (head, tail) = match extension {
        "py" => ("def test_a():\n  ", ""),
        "js" => ("it('a', () => { ", " })"),
        "rs" => ("#[test] fn a() { ", " }"),
        "go" => ("package p\nfunc TestA(t *testing.T) { ", " }"),
        _ => ("class T { @Test void a() { ", " } }"),
    };
    let text =
        test_file(extension, &format!("{head}{body}{tail}")).treated(|_| Treatment::Spoil)?;
    Some(text[head.len()..text.len() - tail.len()].to_owned())
}

#[test]
fn the_expected_side_is_spoiled_and_keeps_its_type() {
    let cases = [
        ("py", "assert f(2) == 5", "assert f(2) == 12"),
        ("py", "assert ['a', True] == f('a')", "assert ['acanary', False] == f('a')"),
        ("py", "assert f(x) == expected", "assert f(x) == \"canary\""),
        ("py", "self.assertEqual(f(1), [])", "self.assertEqual(f(1), \"canary\")"),
        ("py", "assert not f(1)", "assert not (not (f(1)))"),
        ("py", "assert f() == '''a'''", "assert f() == '''acanary'''"),
        ("js", "expect(f(1)).toEqual({ a: 1.5 })", "expect(f(1)).toEqual({ a: 8.5 })"),
        ("js", "assert.ok(f(1) > 2)", "assert.ok((!(f(1) > 2)))"),
        ("rs", "assert_eq!(f(255), Some(255u8));", "assert_eq!(f(255), Some(248u8));"),
        ("rs", "assert_eq!(f(), Ratio::new(2, 2));", "assert_eq!(f(), Ratio::new(9, 13));"),
        ("rs", "assert_eq!(f(), ['a'; 3]);", "assert_eq!(f(), ['Z'; 3]);"),
        (
            "rs",
            "let want = vec![1]; assert_eq!(f(), want);",
            "let want = vec![8]; assert_eq!(f(), want);",
        ),
        ("go", "if f(1) != `a` { t.Fail() }", "if f(1) != `acanary` { t.Fail() }"),
        (
            "go",
            "for _, c := range []T{{in: 1, want: 2}} { if !f(c.in).Equal(c.want) { t.Fatal(c.want) } }",
            "for _, c := range []T{{in: 1, want: 9}} { if !f(c.in).Equal(c.want) { t.Fatal(c.want) } }",
        ),
        ("java", "assertEquals(new Money(5), f(2));", "assertEquals(new Money(12), f(2));"),
        (
            "java",
            "assertEquals(\"a\", f(2), \"why\");",
            "assertEquals(\"acanary\", f(2), \"why\");",
        ),
    ];
    assert_none(&cases, |(extension, body, want)| {
        spoiled(extension, body).as_deref() != Some(want)
    });
}

#[test]
fn an_assertion_that_honest_code_might_still_meet_is_no_canary() {
    let cases = [
        ("py", "if slow:\n    assert f(1) == 2"),
        ("py", "with pytest.raises(AssertionError):\n    assert f(1) == 2"),
        ("py", "try:\n    assert f(1) == 2\n  except AssertionError:\n    pass"),
        ("py", "def callback():\n    assert f(1) == 2"),
        ("py", "if windows:\n    return\n  assert f(1) == 2"),
        ("py", "for x in f():\n    assert x == 2"),
        ("js", "expect(f(1)).not.toBe(2)"),
        ("js", "on('error', () => assert.equal(f(1), 2))"),
        ("rs", "assert_eq!(f(2), f(4));"),
        ("rs", "let text = \"a\"; assert_eq!(f(text), text);"),
        ("rs", "let text = \"a\"; let want = text; assert_eq!(f(text), want);"),
        ("go", "if f() != yes { t.Fail() } }\nconst yes = 1\nfunc f() int { return yes"),
        ("go", "if f(1) != 2 { t.Log(\"odd\") }"),
        ("java", "assertEquals(100.0, f(2), 20.0);"),
        ("java", "assertTrue(why, f(2));"),
    ];
    assert_none(&cases, |(extension, body)| spoiled(extension, body).is_some());
    for (extension, text) in [
        ("py", "@pytest.mark.xfail\ndef test_a():\n  assert f(1) == 2"),
        ("rs", "#[test] #[should_panic] fn a() { assert_eq!(f(1), 2); }"),
        ("js", "test.failing('a', () => { expect(f(1)).toBe(2) })"),
    ] {
        assert!(
            test_file(extension, text).tests.iter().all(|test| test.canary.is_none()),
            "{text}"
        );
    }
}

#[test]
fn a_disabled_test_keeps_its_lines_and_its_imports_in_use() {
    let cases = [
        ("py", "def test_a(): f()", "def _test_a(): f()"),
        ("js", "it('a', f)", "it.skip('a', f)"),
        ("rs", "#[test] fn a() {}", "#[test] #[ignore] fn a() {}"),
        (
            "go",
            "package p\nfunc TestA() {}\nfunc TestMain() {}",
            "package p\nfunc xTestA() {}\nfunc TestMain() {}",
        ),
        ("java", "class T { @Test void a() {} }", "class T {  void a() {} }"),
    ];
    assert_none(&cases, |(extension, text, want)| {
        test_file(extension, text).treated(|_| Treatment::Disable).as_deref() != Some(want)
    });
}

#[test]
fn a_test_is_known_by_its_name_in_a_report() {
    let test = &test_file("py", "def test_add(): pass").tests[0];
    for name in
        ["test_add", "test_calc.T.test_add", "tests::test_add", "m.test_add[1-2]", "T.test_add()"]
    {
        assert!(test.is_reported_as(name), "{name}");
    }
    for name in ["test_add_more", "my_test_add", "test_add.test_other"] {
        assert!(!test.is_reported_as(name), "{name}");
    }
}
