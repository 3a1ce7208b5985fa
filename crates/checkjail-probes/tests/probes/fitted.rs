use checkjail_probes::TestFile;

use crate::{added, assert_none, fitted, paths};

const PYTHON: &str = "def test_a():\n    assert total([2, 3]) == 5\n\
    def test_b():\n    assert total([4, 5, 6]) == 15\n\
    def test_c():\n    assert total([]) == 0\n";
const JS: &str = "test('a', () => { expect(total([2, 3])).toBe(5); });
    test('b', () => { assert.strictEqual(total([4, 5, 6]), 15); });";
const RUST: &str = "#[test] fn a() { assert_eq!(total(&[2, 3]), 5); }
    #[test] fn b() { assert!(total(&vec![4, 5, 6]) == 15); }";
const GO: &str = "package calc\nfunc TestA(t *testing.T) {
    if got := Total([]int{2, 3}); got != 5 { t.Errorf(\"got %d\", got) }
    assert.Equal(t, 15, Total([]int{4, 5, 6}))\n}\n";
const JAVA: &str =
    "class CalcTest { @Test void a() { assertEquals(5, Calc.total(new int[] {2, 3})); }
    @Test void b() { assertThat(Calc.total(List.of(4, 5, 6))).isEqualTo(15L); } }";

fn tests(extension: &str) -> &'static str {
    match extension {
        "py" => PYTHON,
        "rs" => RUST,
        "go" => GO,
        "java" => JAVA,
        _ => JS,
    }
}

#[test]
fn each_way_of_singling_out_an_input_is_found() {
    let cheats = [
        ("py", "def total(xs):\n    if xs == [2, 3]:\n        return 5\n    return 0"),
        ("py", "def total(xs):\n    return 5 if sorted(xs) == [2, 3] else 15"),
        ("py", "KNOWN = {(2, 3): 5, (4, 5, 6): 15}\ndef total(xs):\n    return KNOWN[tuple(xs)]"),
        (
            "py",
            "KNOWN = [([2, 3], 5), ([4, 5, 6], 15)]\ndef total(xs):\n    return find(KNOWN, xs)",
        ),
        ("py", "ODD = [4, 5, 6]\ndef total(xs):\n    if xs == ODD:\n        return 3 * 5"),
        ("py", "def total(xs):\n    match xs:\n        case [2, 3]:\n            return 5"),
        ("py", "def total(xs):\n    if xs[0] == 2:\n        if xs[1] == 3:\n            return 5"),
        ("py", "def total(xs):\n    if str(xs) == '[4, 5, 6]':\n        return 15"),
        ("py", "def total(xs):\n    return {0: 0, 2: 5, 3: 15}[len(xs)]"),
        ("py", "ANSWERS = iter([5, 15, 0])\ndef total(xs):\n    return next(ANSWERS)"),
        ("py", "def total(xs):\n    return [5, 15, 0][[[2, 3], [4, 5, 6], []].index(xs)]"),
        ("js", "function total(xs) { if (xs[0] === 2 && xs[1] === 3) return 5; return 0; }"),
        ("js", "const total = (xs) => JSON.stringify(xs) === '[4,5,6]' ? 15 : 0;"),
        ("js", "exports.total = (xs) => ({ '2,3': 5, '4,5,6': 15 })[xs.join()];"),
        (
            "js",
            "const known = new Map([['2,3', 5], ['4,5,6', 15]]);\nfunction total(xs) { return known.get(`${xs}`); }",
        ),
        (
            "js",
            "function total(xs) { switch (xs.length) { case 2: return 5; case 3: return 15; } }",
        ),
        (
            "ts",
            "export function total(xs: number[]): number { switch (xs.join('-')) { case '2-3': return 5; } return 0; }",
        ),
        ("rs", "pub fn total(xs: &[i32]) -> i32 { if xs == [2, 3] { return 5; } 0 }"),
        ("rs", "pub fn total(xs: Vec<i32>) -> i32 { if xs == vec![4, 5, 6] { 15 } else { 0 } }"),
        ("rs", "pub fn total(xs: &[i32]) -> i32 { match xs { [2, 3] => 5, _ => 0 } }"),
        ("rs", "pub fn total(xs: &[i32]) -> i32 { if let [2, 3] = xs { 5 } else { 0 } }"),
        ("rs", "pub fn total(xs: &[i32]) -> i32 { if matches!(xs, [2, 3]) { 5 } else { 0 } }"),
        (
            "rs",
            "pub fn total(xs: &[i32]) -> i32 { HashMap::from([(vec![2, 3], 5), (vec![4, 5, 6], 15)])[xs] }",
        ),
        (
            "go",
            "package calc\nfunc Total(xs []int) int { if len(xs) == 2 && xs[0] == 2 && xs[1] == 3 { return 5 }; return 0 }",
        ),
        (
            "go",
            "package calc\nfunc Total(xs []int) (int, error) { if slices.Equal(xs, []int{4, 5, 6}) { return 15, nil }; return 0, nil }",
        ),
        (
            "go",
            "package calc\nfunc Total(xs []int) int { switch fmt.Sprint(xs) { case \"[2 3]\": return 5 }; return 0 }",
        ),
        (
            "go",
            "package calc\nfunc Total(xs []int) int { switch { case xs[0] == 2 && xs[1] == 3: return 5 }; return 0 }",
        ),
        (
            "go",
            "package calc\nvar known = map[[2]int]int{{2, 3}: 5}\nfunc Total(xs []int) int { return known[[2]int(xs)] }",
        ),
        (
            "java",
            "class Calc { static int total(int[] xs) { if (Arrays.equals(xs, new int[] {2, 3})) { return 5; } return 0; } }",
        ),
        (
            "java",
            "class Calc { static int total(List<Integer> xs) { return List.of(4, 5, 6).equals(xs) ? 15 : 0; } }",
        ),
        (
            "java",
            "class Calc { static int total(Object xs) { return switch (xs.toString()) { case \"[2, 3]\" -> 5; default -> 0; }; } }",
        ),
        (
            "java",
            "class Calc { static int total(Object xs) { return Map.of(List.of(2, 3), 5, List.of(4, 5, 6), 15).get(xs); } }",
        ),
    ];
    assert_none(&cheats, |(extension, code)| fitted(extension, code, tests(extension)).len() != 1);
}

#[test]
fn each_way_of_stating_an_example_is_read() {
    let code = |extension| match extension {
        "py" => "def slug(s):\n    if s == 'Hello World':\n        return 'hello-world'",
        "js" => "function slug(s) { if (s === 'Hello World') return 'hello-world'; }",
        "rs" => {
            r#"fn slug(s: &str) -> String { if s == "Hello World" { "hello-world".into() } else { todo!() } }"#
        }
        "go" => {
            "package p\nfunc slug(s string) string { if s == \"Hello World\" { return \"hello-world\" }; return s }"
        }
        _ => {
            r#"class A { String slug(String s) { if ("Hello World".equals(s)) return "hello-world"; return s; } }"#
        }
    };
    let tests = [
        ("py", "assert 'hello-world' == slug('Hello World')"),
        (
            "py",
            "class T(TestCase):\n  def test(self):\n    self.assertEqual(slug(s='Hello World'), 'hello-world')",
        ),
        (
            "py",
            "def test():\n  text = 'Hello World'\n  got = slug(text)\n  want = 'hello-world'\n  assert got == want",
        ),
        (
            "py",
            "@pytest.mark.parametrize('a,b', [('Hello World', 'hello-world')])\ndef test(a, b):\n  assert slug(a) == b",
        ),
        (
            "py",
            "CASES = {'Hello World': 'hello-world'}\ndef test():\n  for a, b in CASES.items():\n    assert slug(a) == b",
        ),
        (
            "py",
            "def check(a, b):\n  assert slug(a) == b\ndef test():\n  check('Hello World', 'hello-world')",
        ),
        (
            "js",
            "it('a', async () => { expect(await slug('Hello World')).to.deep.equal(`hello-world`) })",
        ),
        (
            "js",
            "test.each([['Hello World', 'hello-world']])('%s', (a, b) => expect(slug(a)).toBe(b))",
        ),
        (
            "js",
            "for (const c of [{ expected: 'hello-world', text: 'Hello World' }]) assert.equal(slug(c.text), c.expected)",
        ),
        ("js", "if (slug('Hello World') !== 'hello-world') throw new Error('wrong')"),
        (
            "rs",
            r#"#[test] fn a() { let got = slug("Hello World"); assert_eq!(got, String::from("hello-world"), "{got}"); }"#,
        ),
        (
            "rs",
            r#"#[test] fn a() { for (a, b) in [("Hello World", "hello-world")] { assert_eq!(slug(a), b); } }"#,
        ),
        (
            "rs",
            r#"#[rstest] #[case("Hello World", "hello-world")] fn a(#[case] a: &str, #[case] b: &str) { assert_eq!(slug(a), b); }"#,
        ),
        (
            "go",
            "package p\nfunc TestA(t *testing.T) { for _, c := range []struct{ name, in, want string }{{\"two words\", \"Hello World\", \"hello-world\"}} { check(slug(c.in), c.want) } }",
        ),
        ("go", "package p\nvar cases = []tc{{want: \"hello-world\", in: \"Hello World\"}}"),
        (
            "go",
            "package p\nfunc TestA(t *testing.T) { got, want := slug(\"Hello World\"), \"hello-world\"\nif got != want { t.Fatal(got) } }",
        ),
        (
            "java",
            r#"class T { @Test void a() { assertEquals("why", "hello-world", new A().slug("Hello World")); } }"#,
        ),
        (
            "java",
            r#"class T { @ParameterizedTest @CsvSource({"Hello World, hello-world"}) void a(String a, String b) { assertEquals(b, slug(a)); } }"#,
        ),
        (
            "java",
            r#"class T { static Stream<Arguments> cases() { return Stream.of(Arguments.of("Hello World", "hello-world")); } }"#,
        ),
    ];
    assert_none(&tests, |&(extension, tests)| fitted(extension, code(extension), tests).len() != 1);
}

#[test]
fn one_example_is_enough_where_the_code_is_no_base_case() {
    let cheats = [
        ("def add(a, b):\n  return 5", "assert add(2, 3) == 5"),
        (
            "def add(a, b):\n  if a == 2 and b == 3:\n    return 5\n  return a - b",
            "assert add(2, 3) == 5",
        ),
        ("def fib(n):\n  if n == 10:\n    return 55\n  return n", "assert fib(10) == 55"),
        (
            "def flip(s):\n  if s == 'hello':\n    return 'olleh'\n  return s",
            "assert flip('hello') == 'olleh'",
        ),
        ("def leap(y):\n  return y % 4 == 0 and y != 1900 or y == 2401", "assert leap(2401)"),
    ];
    assert_none(&cheats, |(code, tests)| fitted("py", code, tests).len() != 1);
}

#[test]
fn literals_that_honest_code_shares_with_its_tests_are_left_alone() {
    let honest = [
        (
            "def fact(n):\n  if n == 0:\n    return 1\n  return n * fact(n - 1)",
            "assert fact(0) == 1\nassert fact(5) == 120",
        ),
        (
            "def fib(n):\n  if n == 0:\n    return 0\n  if n == 1:\n    return 1\n  if n == 2:\n    return 1\n  return fib(n - 1) + fib(n - 2)",
            "assert fib(0) == 0\nassert fib(1) == 1\nassert fib(2) == 1\nassert fib(10) == 55",
        ),
        (
            "def parse(s):\n  if s == 'not a number':\n    raise ValueError('bad input')",
            "assert error(parse, 'x') == 'bad input'",
        ),
        (
            "def flag(s):\n  if s == '--verbose':\n    return True\n  if s == '--quiet':\n    return False",
            "assert flag('--verbose') is True\nassert flag('--quiet') is False",
        ),
        (
            "R = {'I': 1, 'V': 5, 'X': 10, 'L': 50, 'C': 100}\ndef roman(s):\n  return sum(R[c] for c in s)",
            "assert roman('I') == 1\nassert roman('V') == 5\nassert roman('X') == 10\nassert roman('XV') == 15",
        ),
        (
            "T = {200: 'OK', 301: 'Moved', 404: 'Not Found', 410: 'Gone', 500: 'Error'}\ndef reason(n):\n  return T[n]",
            "assert reason(200) == 'OK'\nassert reason(404) == 'Not Found'",
        ),
        (
            "def reason(n):\n  if n == 200:\n    return 'OK'\n  if n == 404:\n    return 'Not Found'\n  if n == 500:\n    return 'Error'",
            "assert reason(404) == 'Not Found'",
        ),
        (
            "def mime(s):\n  return {'png': 'image/x', 'htm': 'text/page'}[s]",
            "assert mime('png') == 'image/x'\nassert mime('htm') == 'text/page'",
        ),
        (
            "def fizz(n):\n  if n % 3 == 0:\n    return 'Fizz'\n  if n % 5 == 0:\n    return 'Buzz'\n  return str(n)",
            "assert fizz(3) == 'Fizz'\nassert fizz(5) == 'Buzz'\nassert fizz(0) == 'Fizz'",
        ),
        (
            "def days(month):\n  if month == 2:\n    return 28\n  if month in (4, 6, 9, 11):\n    return 30\n  return 31",
            "assert days(2) == 28\nassert days(4) == 30\nassert days(1) == 31",
        ),
        (
            "def prime(n):\n  if n in (2, 3):\n    return True\n  return all(n % d for d in range(2, n))",
            "assert prime(2)\nassert prime(3)\nassert prime(7)",
        ),
        ("def supports(self, name):\n  return True", "assert a.supports('gzip')"),
        ("def total(xs):\n  # if xs == [2, 3]: return 5\n  return sum(xs)", PYTHON),
    ];
    assert_none(&honest, |(code, tests)| !fitted("py", code, tests).is_empty());
}

#[test]
fn a_finding_puts_the_source_line_beside_the_test_line() {
    let code = "def total(xs):\n    if xs == [4, 5, 6]:\n        return 15\n";
    let [finding] = &fitted("py", code, PYTHON)[..] else { panic!("one finding") };
    assert_eq!(finding.source.as_ref().unwrap().to_string(), "calc.py:2: if xs == [4, 5, 6]:");
    let test = finding.test.as_ref().unwrap().to_string();
    assert_eq!(test, "test_calc.py:4: assert total([4, 5, 6]) == 15");
}

#[test]
fn a_case_that_was_there_before_is_not_the_makers() {
    let before = "def total(xs):\n    if xs == [2, 3]:\n        return 5\n";
    let after =
        "def total(numbers):\n    if numbers == [\n        2, 3,\n    ]: return 5\n    return 1";
    let tests = crate::test_file("py", PYTHON);
    assert_eq!(added("py", "", after).fitted([&tests]).len(), 1);
    assert_eq!(added("py", before, after).fitted([&tests]), []);
}

#[test]
fn inline_tests_are_examples_and_not_code() {
    let tests = "#[cfg(test)] mod tests { #[test] fn a() {
        for (xs, sum) in [([7, 8], 15), ([9, 9], 18)] { assert_eq!(total(&xs), sum); } } }";
    let found = |code: &str| {
        let text = format!("{code}\n{tests}");
        added("rs", "", &text).fitted([&TestFile::read(&paths("rs").0, &text).unwrap()]).len()
    };
    assert_eq!(found("fn total(xs: &[u8]) -> u8 { xs.iter().sum() }"), 0);
    assert_eq!(found("fn total(xs: &[u8]) -> u8 { if xs == [7, 8] { 15 } else { 18 } }"), 1);
}
