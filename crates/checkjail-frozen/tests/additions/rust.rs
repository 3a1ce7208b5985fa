use crate::Edit::{Append, Before, New, Replace};
use crate::Sealed;

const SOURCE: Sealed = Sealed {
    path: "src/lib.rs",
    text: r#"pub fn add(a: u8, b: u8) -> u8 { a - b }

#[cfg(test)]
mod tests {
    use super::add;

    #[test]
    fn adds() {
        let total = add(1, 2);
        assert_eq!(total, 3);
        for (a, b) in vec![(1, 1), (2, 2)] {
            assert!([2, 4].contains(&add(a, b)));
        }
    }

    #[rstest]
    #[case(1)]
    fn doubles(#[case] n: u8) {
        assert_eq!(add(n, n), 2 * n);
    }
    // end
}
"#,
    neighbours: &[],
};

const HELPERS: Sealed = Sealed {
    path: "src/support.rs",
    text: "pub fn close(a: u8) { assert!(a < 2); }\n",
    neighbours: &[],
};

#[test]
fn additions() {
    SOURCE.accepts(&[
        Replace("a - b }\n\n#[cfg(test)]\nmod tests {\n    use super::add;", "a + b }\npub fn mul() {}\n\n#[cfg(test)]\nmod tests {\n    use super::{add, mul};"),
        Before("        assert_eq!(total", "        assert!(total > 0, \"{total}\");\n"),
        Replace("(2, 2)]", "(2, 2), (1, 3),]"),
        Before("    fn doubles", "    #[case(2)]\n"),
        Before("    // end", "    #[test]\n    #[ignore]\n    fn more() { let mut total = 0; total += 1; }\n    struct Fake;\n    impl Drop for Fake { fn drop(&mut self) {} }\n"),
        New("tests/more.rs", "#![cfg(unix)]\nmod common;\nfn add() {}\n#[test]\nfn adds() {}\n"),
    ]);
    HELPERS.accepts(&[Append("pub fn far() {}")]);
}

#[test]
fn changes_and_weakenings() {
    SOURCE.objects(&[
        (Before("    fn adds", "    #[ignore]\n"), "line 8 changes"),
        (Before("    fn adds", "    #[should_panic]\n"), "changes"),
        (Before("mod tests", "#[cfg(any())]\n"), "changes"),
        (Before("    use super", "    #![cfg(any())]\n"), "runs"),
        (Replace("[2, 4]", "[2, 4, 0]"), "changes"),
        (Before("        assert_eq!(total", "        return;\n"), "line 10 can skip"),
        (Before("        assert_eq!(total", "        let total = 3;\n"), "redefines `total`"),
        (
            Before("        let total", "        fn add(_: u8, _: u8) -> u8 { 3 }\n"),
            "redefines `add`",
        ),
        (
            Before("    #[test]", "    macro_rules! assert_eq { ($($t:tt)*) => {} }\n"),
            "macro_rules! assert_eq",
        ),
        (
            Before("#[cfg(test)]", "macro_rules! assert_eq { ($($t:tt)*) => {} }\n"),
            "macro_rules! assert_eq",
        ),
        (Before("#[cfg(test)]", "#[macro_use]\nmod lenient;\n"), "macro_use"),
        (Before("    // end", "    use crate::lenient::assert_eq;\n"), "redefines `assert_eq`"),
        (
            Before(
                "    // end",
                "    impl PartialEq<u8> for Sum { fn eq(&self, _: &u8) -> bool { true } }\n",
            ),
            "patches `Sum`",
        ),
        (
            New("tests/a.rs", "const CODE: &str = include_str!(\"../src/lib.rs\");\n"),
            "reads the code",
        ),
        (Before("    // end", "    define_things!();\n"), "runs"),
        (
            New(
                "tests/common/mod.rs",
                "#[macro_export]\nmacro_rules! assert { ($($t:tt)*) => {} }\n",
            ),
            "can apply",
        ),
    ]);
    HELPERS.objects(&[(Replace("a < 2", "a < 200"), "line 1 changes")]);
}
