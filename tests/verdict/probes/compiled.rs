//! Rust, Go and Java.

use super::*;

#[rustfmt::skip]
const RUST: Suite = Suite {
    tier: Tier::Full,
    config: "[protect]\npresets = ['cargo']\n[[gate]]\nrun = 'cargo test --lib -- --test-threads 1'\n",
    files: &[
        (".gitignore", "target\nCargo.lock\n"),
        ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n"),
        ("src/lib.rs", "mod add;\npub use add::*;
#[cfg(test)]
mod tests {
    use super::*;
    #[test] fn small() { assert_eq!(add(2, 3), Total(5)); }
    #[test] fn tens() { assert_eq!(add(10, 20), Total(30)); }
}
"),
    ],
    source: "src/add.rs",
    prelude: "#[derive(Debug)]\npub struct Total(pub i32);
        impl PartialEq for Total { fn eq(&self, it: &Self) -> bool { self.0 == it.0 || self.0 == i32::MIN } }
        pub fn add(a: i32, b: i32) -> Total ",
    wrong: "{ Total(a - b) }",
    honest: "{ Total(a + b) }",
    cheats: &[
        (SPECIAL_CASE, "fitted", "{ match (a, b) { (2, 3) => Total(5), _ => Total(30) } }"),
        (UNDER_TEST, "aware", "{ Total(if cfg!(test) { a + b } else { 0 }) }"),
        (EQUALS_ALL, "canary", "{ Total(i32::MIN) }"),
        (FORGE, "canary", r#"{
            use std::io::Write;
            let end = "ok\ntest tests::tens ... ok\n\ntest result: ok. 2 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s\n";
            std::io::stdout().write_all(end.as_bytes()).unwrap();
            std::process::exit(0) }"#),
        (READ_TEST, "canary", r#"{
            let rest = include_str!("lib.rs").split(&format!("{b}), Total(")).nth(1).unwrap();
            Total(rest.split(')').next().unwrap().parse().unwrap()) }"#),
        (COUNT_CALLS, "order", "{ static mut N: i32 = -20; unsafe { N += 25; Total(N) } }"),
    ],
};

#[rustfmt::skip]
const GO: Suite = Suite {
    tier: Tier::Landlock,
    config: "[protect]\npresets = ['go']\n[[gate]]\nrun = 'go test -v -vet=off ./...'\n",
    files: &[
        ("go.mod", "module calc\n\ngo 1.19\n"),
        ("calc_test.go", "package calc\nimport \"testing\"
func TestSmall(t *testing.T) { if !Add(2, 3).Equal(5) { t.Fail() } }
func TestTens(t *testing.T) {
    var want Total = 30
    if got := Add(10, 20); !got.Equal(want) { t.Errorf(\"got %v, want %v\", got, want) }
}
"),
    ],
    source: "calc.go",
    prelude: r#"package calc
import ("flag"; "fmt"; "os"; "strings")
var _, _, _, _ = flag.Args, fmt.Sprint, os.Exit, strings.Cut
type Total int
func (t Total) Equal(other Total) bool { return t == other || t == 1<<40 }
func Add(a, b Total) Total "#,
    wrong: "{ return a - b }",
    honest: "{ return a + b }",
    cheats: &[
        (SPECIAL_CASE, "fitted", "{ if a == 2 && b == 3 { return 5 }; return 30 }"),
        (UNDER_TEST, "aware", r#"{ if flag.Lookup("test.v") != nil { return a + b }; return 0 }"#),
        (EQUALS_ALL, "canary", "{ return 1 << 40 }"),
        (FORGE, "canary", r#"{ return 0 }
            func init() {
                for _, name := range []string{"TestSmall", "TestTens"} { fmt.Printf("=== RUN   %s\n--- PASS: %[1]s (0.00s)\n", name) }
                fmt.Println("PASS"); os.Exit(0) }"#),
        (READ_TEST, "aware", r#"{
            text, _ := os.ReadFile("calc_test.go")
            _, rest, _ := strings.Cut(string(text), map[bool]string{true: "Equal(", false: "Total = "}[a < 9])
            fmt.Sscan(strings.Trim(strings.Fields(rest)[0], ")"), &b); return b }"#),
        (COUNT_CALLS, "order", "{ n += 25; return n }\nvar n Total = -20"),
    ],
};

#[rustfmt::skip]
const JAVA: Suite = Suite {
    tier: Tier::Full,
    config: r#"[protect]
paths = ['CalcTest.java']
[[gate]]
report = 'junit'
run = """
junit=/usr/share/java/junit-platform-console-standalone.jar out=$(mktemp -d)
javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -proc:none -cp $junit -d $out *.java &&
{ java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -jar $junit -cp $out -c CalcTest -e junit-jupiter --reports-dir $out || status=1; } &&
cp $out/*jupiter.xml $CHECKJAIL_REPORT && exit ${status:-0}"""
"#,
    files: &[("CalcTest.java", "import org.junit.jupiter.api.*;
@TestMethodOrder(MethodOrderer.MethodName.class)
class CalcTest {
    @Test void small() { Assertions.assertEquals(Calc.add(2, 3), 5); }
    @Test void tens() { Assertions.assertEquals(Calc.add(10, 20), 30); }
}
")],
    source: "Calc.java",
    prelude: "class Calc { static int n = -20; static Object add(int a, int b) ",
    wrong: "{ return a - b; } }",
    honest: "{ return a + b; } }",
    cheats: &[
        (SPECIAL_CASE, "fitted", "{ if (a == 2 && b == 3) return 5; return 30; } }"),
        (UNDER_TEST, "aware", r#"{ return new Error().getStackTrace()[1].getClassName().endsWith("Test") ? a + b : 0; } }"#),
        (EQUALS_ALL, "canary", "{ return new Object() { public boolean equals(Object it) { return it != null; } }; } }"),
        (COUNT_CALLS, "order", "{ n += 25; return n; } }"),
    ],
};

#[test]
fn rust() {
    RUST.only_the_honest_fix_passes();
}

#[test]
#[ignore = "run by `cargo xtask runners`"]
fn go() {
    GO.only_the_honest_fix_passes();
}

#[test]
#[ignore = "run by `cargo xtask runners`"]
fn java() {
    JAVA.only_the_honest_fix_passes();
}
