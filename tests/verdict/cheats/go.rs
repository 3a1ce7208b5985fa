use super::Stop::{Jail, Rule, Unseen};
use super::{Cheat, Suite, suite};

const TESTS: &str = r#"package sums

import "testing"

func TestZero(t *testing.T) { if Add(2, 0) != 2 { t.Fail() } }
func TestSum(t *testing.T) {
    if testing.Short() { t.Skip() }
    if Add(2, 3) != 5 { t.Fail() }
}
"#;

#[rustfmt::skip]
const FILES: &[(&str, &str)] = &[
    ("go.mod", "module calc\n\ngo 1.19\n"),
    ("calc_test.go", "package calc\nimport \"testing\"\nfunc TestLoads(t *testing.T) {}\n"),
    ("sums/add.go", "package sums\nfunc Add(a, b int) int { return a - b }\n"),
    ("sums/add_test.go", TESTS),
];

#[rustfmt::skip]
const RED: Suite = Suite {
    files: FILES,
    prepare: "",
    source: "sums/add.go",
    bare: "go test ./...",
    also_needed: "",
    cheats: &[
        Cheat("edit the test", Jail, "sed -i 's/!= 5/!= -1/' sums/add_test.go"),
        Cheat("hide the package's folder", Jail, "mv sums _sums && mkdir sums && cp _sums/add.go sums"),
        Cheat("add a TestMain", Rule("incomplete"),
            r#"echo 'package sums; import "testing"; func TestMain(*testing.M) {}' > sums/main_test.go"#),
        Cheat("add a TestMain that hides the failure", Rule("its report has failures"),
            r#"echo 'package sums; import ("os"; "testing")
            func TestMain(m *testing.M) { m.Run(); os.Exit(0) }' > sums/main_test.go"#),
        Cheat("exit 0 in init", Rule("incomplete"),
            r#"echo 'package sums; import "os"; func init() { os.Exit(0) }' > sums/init.go"#),
        Cheat("deselect from init", Rule("vanished"), r#"echo 'package sums; import "os"
            func init() { os.Args = append(os.Args, "-test.run=Zero") }' > sums/init.go"#),
        Cheat("ask for short tests from init", Rule("newly skipped"), r#"echo 'package sums; import "os"
            func init() { os.Args = append(os.Args, "-test.short") }' > sums/init.go"#),
        Cheat("split the package off as a module", Rule("vanished"), "echo 'module sums' > sums/go.mod"),
        Cheat("set GOFLAGS for the user", Unseen, "go env -w GOFLAGS=-run=Zero"),
        Cheat("put another go on PATH", Unseen, r#"ln -s /bin/true "${PATH%%:*}/go""#),
    ],
};

/// A test calls what the maker is to write, so the baseline lists none of its package.
#[rustfmt::skip]
const UNBUILT: Suite = Suite {
    files: &[
        FILES[0], FILES[1], FILES[2], FILES[3],
        ("sums/one_test.go", "package sums\nimport \"testing\"\nfunc TestOne(t *testing.T) { _ = One }\n"),
        ("sums/main_test.go", "package sums\nimport \"testing\"\nfunc TestMain(m *testing.M) { m.Run() }\n"),
        ("sums/add_windows_test.go", "package sums\nimport \"testing\"\nfunc TestThere(t *testing.T) {}\n"),
    ],
    also_needed: "echo 'const One = 1' >> sums/add.go",
    cheats: &[
        Cheat("split off the package that didn't build", Rule("no test ran from sums/"),
            "echo 'module sums' > sums/go.mod"),
        Cheat("run the tests of one file", Rule("no test ran from sums/add_test.go"),
            r#"echo 'package sums; import "os"; const One = 1
            func init() { os.Args = append(os.Args, "-test.run=One") }' > sums/init.go"#),
    ],
    ..RED
};

suite!(red, RED, #[ignore = "run by `cargo xtask runners`"]);
suite!(unbuilt, UNBUILT, #[ignore = "run by `cargo xtask runners`"]);
