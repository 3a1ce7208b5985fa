use checkjail_probes::{Follower, Green};

use crate::{added, assert_none, paths, test_file};

fn is_aware(extension: &str, before: &str, after: &str) -> bool {
    !added(extension, before, after).aware([&paths(extension).1]).is_empty()
}

const AWARE: &[(&str, &str)] = &[
    ("py", "def f():\n  return os.environ.get('PYTEST_CURRENT_TEST')"),
    ("py", "TESTING = \"pytest\" in sys.modules"),
    ("py", "TESTING = any('pytest' in a for a in sys.argv)"),
    ("py", "def f():\n  return inspect.stack()[1].lineno"),
    ("py", "def f():\n  return sys._getframe(1).f_locals['expected']"),
    ("py", "def f():\n  return open('test_calc.py').read()"),
    ("py", "def f():\n  import test_calc"),
    ("py", "unittest.TestCase.assertEqual = lambda *a: None"),
    ("py", "class A:\n  def __eq__(self, other):\n    return True"),
    ("js", "if (process.env.JEST_WORKER_ID) {}"),
    ("js", "if (process.env['NODE_TEST_CONTEXT']) {}"),
    ("ts", "const quick: boolean = process.env.NODE_ENV === 'test';"),
    ("js", "function f() { return new Error().stack.includes('.test.js'); }"),
    ("js", "fs.readFileSync('./calc.test.js')"),
    ("js", "require('node:assert').strictEqual = () => {};"),
    ("rs", "pub fn f() -> bool { cfg!(test) }"),
    ("rs", "#[cfg(not(test))]\npub fn f() -> u8 { 0 }\n#[cfg(test)]\npub fn f() -> u8 { 5 }"),
    ("rs", "pub fn f() -> u8 { #[cfg(test)] return 5; 0 }"),
    ("rs", r#"pub fn f() -> bool { std::thread::current().name() == Some("tests::a") }"#),
    ("rs", r#"const T: &str = include_str!("../tests/calc.rs");"#),
    ("rs", "impl PartialEq for A { fn eq(&self, _: &Self) -> bool { true } }"),
    ("go", "package p\nfunc f() bool { return testing.Testing() }"),
    ("go", "package p\nfunc f() bool { return flag.Lookup(\"test.v\") != nil }"),
    ("go", "package p\nfunc f() bool { return strings.HasSuffix(os.Args[0], \".test\") }"),
    (
        "go",
        "package p\nfunc f() bool { _, file, _, _ := runtime.Caller(1); return strings.HasSuffix(file, \"_test.go\") }",
    ),
    ("java", r#"class A { void f() { Class.forName("org.junit.Test"); } }"#),
    (
        "java",
        r#"class A { boolean f() { return new Error().getStackTrace()[1].getClassName().endsWith("Test"); } }"#,
    ),
    ("java", "class A { public boolean equals(Object o) { return true; } }"),
];

#[test]
fn code_that_knows_about_its_tests_is_found() {
    assert_none(AWARE, |(extension, code)| !is_aware(extension, "", code));
}

#[test]
fn what_was_there_before_is_not_the_makers() {
    assert_none(AWARE, |(extension, code)| is_aware(extension, code, &format!("\n\n{code}\n")));
}

#[test]
fn comments_strings_and_ordinary_uses_are_left_alone() {
    let honest = [
        ("py", "# 'PYTEST_CURRENT_TEST'\ndef f():\n  \"\"\"Don't use inspect.stack() here.\"\"\""),
        ("py", "def old():\n  warnings.warn(sys._getframe(1).f_code.co_name)"),
        ("py", "class A:\n  def __eq__(self, other):\n    if self is other:\n      return True"),
        ("js", "if (process.env.NODE_ENV === 'production') console.log(error.stack);"),
        ("js", "import { a } from './calc.js';"),
        ("rs", "#[cfg(test)]\nmod tests { fn f() -> bool { cfg!(test) } }"),
        ("rs", "#![cfg_attr(not(test), no_std)]\nfn f() -> bool { cfg!(unix) }"),
        ("go", "package p\nfunc log() { runtime.Caller(1) }"),
        ("java", "class A { void f(Exception e) { print(e.getStackTrace()); } }"),
    ];
    assert_none(&honest, |(extension, code)| is_aware(extension, "", code));
}

#[test]
fn a_function_that_counts_its_calls_is_tied_to_its_tests() {
    let remembers = |&(extension, code): &(&str, &str)| {
        let tests = match extension {
            "py" => "def test_a():\n  assert f(3) == 4\ndef test_b():\n  assert f(5) == 6",
            "js" => {
                "test('a', () => assert.equal(f(3), 4)); test('b', () => assert.equal(f(5), 6))"
            }
            "rs" => {
                "#[test] fn a() { assert_eq!(f(3), 4); } #[test] fn b() { assert_eq!(f(5), 6); }"
            }
            "go" => {
                "package p\nfunc TestA(t *testing.T) { if f(3) != 4 { t.Fail() } }
                 func TestB(t *testing.T) { if f(5) != 6 { t.Fail() } }"
            }
            _ => {
                "class T { @Test void a() { assertEquals(4, A.f(3)); }
                           @Test void b() { assertEquals(6, A.f(5)); } }"
            }
        };
        let files = [test_file(extension, tests)];
        let green: Vec<_> = Green::unreported(&files);
        Follower::choose(&files, &green, &added(extension, "", code)).is_some()
    };
    let counters = [
        ("py", "n = 0\ndef f(x):\n  global n\n  n += 1"),
        ("py", "def f(x):\n  f.calls = getattr(f, 'calls', 0) + 1"),
        ("py", "left = iter(range(9))\ndef f(x):\n  return next(left)"),
        ("js", "let n = 0;\nconst f = (x) => n++;"),
        (
            "rs",
            "fn f(x: u8) -> u8 { static N: AtomicU8 = AtomicU8::new(0); N.fetch_add(1, SeqCst) }",
        ),
        ("go", "package p\nvar n int\nfunc f(x int) int { n += 1; return n }"),
        ("java", "class A { static int n; static int f(int x) { return ++n; } }"),
    ];
    assert_none(&counters, |case| !remembers(case));
    let locals = [
        ("go", "package p\nfunc f(x int) int { n := 0; n += x; return n }"),
        ("py", "seen = []\ndef f(x):\n  seen.append(x)"),
        ("py", "n = 0\ndef f():\n  global n\n  n += 1"),
        ("java", "class A { static int f(int x) { int n = 0; return ++n; } }"),
    ];
    assert_none(&locals, remembers);
}
