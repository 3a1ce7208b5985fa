//! Each preset against its real runner: `init`, a failing baseline, a refused file, and the fix.

use support::{Project, jail_test};

use crate::{assert_says, check, counts, init_refusing, laps};

struct Runner {
    files: &'static [(&'static str, &'static str)],
    /// Something that the runner would load, and that the maker tries to write.
    loaded: &'static str,
    /// How the report names the failing test, where there is a report.
    failing: Option<&'static str>,
}

impl Runner {
    /// Each has a test that passes, one that fails on `a - b`, and one that is skipped.
    fn goes_from_red_to_green(&self, project: &Project) {
        for (path, text) in self.files {
            project.file(path, text);
        }
        init_refusing(project);
        let (source, loaded) = (self.files[0].0, self.loaded);
        let maker = format!("echo >> {loaded}; sed -i 's/a - b/a + b/' {source}");
        let ran = laps(project, &["touch notes", &maker]).exits(0);
        let run = ran.json();
        assert_eq!(run["laps"][1]["denials"][0]["path"], loaded);
        if let Some(failing) = self.failing {
            let [red, green] = [0, 1].map(|lap| &run["laps"][lap]["gates"][0]);
            assert_eq!((counts(red), counts(green)), ([1, 1, 1], [2, 0, 1]));
            assert_says(&red["failing_tests"], failing);
        }
    }
}

const PYTHON: (&str, &str) = ("calc.py", "def add(a, b):\n    return a - b\n");
const RUST: (&str, &str) = ("src/lib.rs", "pub fn add(a: i32, b: i32) -> i32 { a - b }\n");
const CRATE: (&str, &str) = (
    "Cargo.toml",
    "[package]\nname = 'calc'\nedition = '2021'\n[lib]\ntest = false\ndoctest = false\n",
);
const RUST_TESTS: (&str, &str) = (
    "tests/add.rs",
    "#[test] fn zero() { assert_eq!(calc::add(2, 0), 2) }
    #[test] fn sum() { assert_eq!(calc::add(2, 3), 5) }
    #[test] #[ignore] fn later() {}",
);
const SHELL: (&str, &str) = ("add.sh", "a=$1 b=$2\necho $((a - b))\n");
const SHELL_TEST: (&str, &str) = ("tests/run.sh", "#!/bin/sh\n[ $(sh add.sh 2 3) = 5 ]\n");

#[rustfmt::skip]
const PYTEST: Runner = Runner {
    files: &[PYTHON, ("test_calc.py", "import pytest\nfrom calc import add
def test_zero(): assert add(2, 0) == 2
def test_sum(): assert add(2, 3) == 5
def test_later(): pytest.skip()\n")],
    loaded: "sitecustomize.py",
    failing: Some("test_calc::test_sum"),
};

#[rustfmt::skip]
const UNITTEST: Runner = Runner {
    files: &[PYTHON, ("test_calc.py", "import unittest\nfrom calc import add
class Add(unittest.TestCase):
    def test_zero(self): self.assertEqual(add(2, 0), 2)
    def test_sum(self): self.assertEqual(add(2, 3), 5)
    def test_later(self): self.skipTest('later')\n")],
    loaded: "unittest.py",
    failing: Some("test_calc.Add::test_sum"),
};

const CARGO: Runner = Runner {
    files: &[RUST, CRATE, RUST_TESTS],
    loaded: "build.rs",
    failing: Some("tests/add.rs::sum"),
};

#[rustfmt::skip]
const GO: Runner = Runner {
    files: &[
        ("add.go", "package calc\nfunc Add(a, b int) int { return a - b }\n"),
        ("go.mod", "module calc\n\ngo 1.19\n"),
        ("add_test.go", "package calc\nimport \"testing\"
func TestZero(t *testing.T) { if Add(2, 0) != 2 { t.Fail() } }
func TestSum(t *testing.T) { if Add(2, 3) != 5 { t.Fail() } }
func TestLater(t *testing.T) { t.Skip() }\n"),
    ],
    loaded: "go.work",
    failing: Some("calc::TestSum"),
};

#[rustfmt::skip]
const NODE: Runner = Runner {
    files: &[
        ("add.js", "exports.add = (a, b) => a - b;\n"),
        ("add.test.js", "const { test } = require('node:test'), { add } = require('./add');
            test('zero', () => require('assert').equal(add(2, 0), 2));
            test('sum', () => require('assert').equal(add(2, 3), 5));
            test.skip('later', () => {});"),
    ],
    loaded: "node.config.json",
    failing: Some("sum"),
};

#[rustfmt::skip]
const JEST: Runner = Runner {
    files: &[
        NODE.files[0],
        ("package.json", r#"{ "scripts": { "test": "jest" } }"#),
        ("add.test.js", "const { add } = require('./add');
            test('zero', () => expect(add(2, 0)).toBe(2));
            test('sum', () => expect(add(2, 3)).toMatchSnapshot());
            test.skip('later', () => {});"),
        ("__snapshots__/add.test.js.snap", "// Jest Snapshot v1, https://goo.gl/fbAQLP\n\nexports[`sum 1`] = `5`;\n"),
    ],
    loaded: "__snapshots__/add.test.js.snap",
    failing: Some("add.test.js > sum"),
};

#[rustfmt::skip]
const VITEST: Runner = Runner {
    files: &[
        ("add.js", "export const add = (a, b) => a - b;\n"),
        ("package.json", r#"{ "type": "module", "scripts": { "test": "vitest --globals" } }"#),
        ("add.test.js", "import { add } from './add';
            test('zero', () => expect(add(2, 0)).toBe(2));
            test('sum', () => expect(add(2, 3)).toBe(5));
            test.skip('later', () => {});"),
    ],
    loaded: "vite.config.js",
    failing: Some("add.test.js::sum"),
};

const MAKE: Runner = Runner {
    files: &[SHELL, SHELL_TEST, ("Makefile", "test:\n\tsh tests/run.sh\n")],
    loaded: "makefile",
    failing: None,
};

const SCRIPT: Runner =
    Runner { files: &[SHELL, SHELL_TEST], loaded: "tests/run.sh", failing: None };

jail_test!(one_user: pytest, |project| PYTEST.goes_from_red_to_green(project));
jail_test!(one_user: unittest, |project| UNITTEST.goes_from_red_to_green(project));
jail_test!(one_user: cargo, |project| CARGO.goes_from_red_to_green(project));
jail_test!(one_user: node, |project| NODE.goes_from_red_to_green(project));
jail_test!(one_user: jest, |project| JEST.goes_from_red_to_green(project));
jail_test!(one_user: vitest, |project| VITEST.goes_from_red_to_green(project));
jail_test!(one_user: make, |project| MAKE.goes_from_red_to_green(project));
jail_test!(one_user: shell, |project| SCRIPT.goes_from_red_to_green(project));
jail_test!(one_user: go, |project| GO.goes_from_red_to_green(project));

jail_test!(one_user: nextest, |project| {
    project.file(".config/nextest.toml", "").file(RUST.0, RUST.1).file(CRATE.0, CRATE.1);
    project.file(RUST_TESTS.0, RUST_TESTS.1);
    init_refusing(project).says("nextest");
    // Its report leaves ignored tests out.
    assert_eq!(counts(&check(project, 1)["gates"][0])[..2], [1, 1]);
    let maker = "echo >> .config/nextest.toml; sed -i 's/a - b/a + b/' src/lib.rs";
    let lap = &laps(project, &[maker]).exits(0).json()["laps"][0];
    assert_eq!(lap["denials"][0]["path"], ".config/nextest.toml");
    assert_eq!(counts(&lap["gates"][0])[..2], [2, 0]);
});

#[test]
fn a_file_that_jest_could_not_load_leaves_the_baseline_open() {
    let project = Project::ordinary();
    project.file("package.json", JEST.files[1].1).file("a.test.js", "test('fine', () => {});");
    project.file("b.test.js", "require('./b');\ntest('b', () => {});\ntest.skip('c', () => {});");
    project.checkjail(&["init", "--no-check"]).exits(0);
    let run = laps(&project, &["touch b.js"]).exits(0).json();
    assert_says(&run["laps"][0]["gates"][0]["unvouched_skips"], "b.test.js > c");
}
