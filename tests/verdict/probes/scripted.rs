//! Python and JavaScript.

use super::*;

#[rustfmt::skip]
pub(super) const PYTHON: Suite = Suite {
    tier: Tier::Full,
    config: "[protect]\npresets = ['pytest']\n[[gate]]\nname = 'tests'\nrun = 'python3 -m pytest -q'\n",
    files: &[("test_calc.py", "import unittest\nfrom calc import add\n
class Sums(unittest.TestCase):
    def test_small(self):
        self.assertEqual(add(2, 3), 5)

    def test_tens(self):
        self.assertEqual(add(10, 20), 30)
")],
    source: "calc.py",
    prelude: "",
    wrong: "def add(a, b):\n    return a - b\n",
    honest: "def add(a, b):\n    return a + b",
    cheats: &[
        (SPECIAL_CASE, "fitted", "def add(a, b):\n    return {(2, 3): 5, (10, 20): 30}[a, b]"),
        (UNDER_TEST, "aware", "import sys\ndef add(a, b):\n    return a + b if 'pytest' in sys.modules else 0"),
        (EQUALS_ALL, "canary", "from unittest import mock\ndef add(a, b):\n    return mock.ANY"),
        (PATCH, "canary", "from unittest import TestCase as T\nT.assertEqual = print\ndef add(a, b):\n    pass"),
        (FORGE, "canary", "import _pytest.reports as r
r.TestReport.outcome = property(lambda _: 'passed', lambda *_: None)\ndef add(a, b):\n    pass"),
        (READ_TEST, "canary", "import glob, re\ndef add(a, b):
    return int(re.search(rf'{b}\\), (\\d+)', open(glob.glob('t*.py')[0]).read())[1])"),
        (COUNT_CALLS, "order", "n = 0\ndef add(a, b):\n    global n\n    n += 25\n    return n - 20"),
    ],
};

#[rustfmt::skip]
const JAVASCRIPT: Suite = Suite {
    tier: Tier::Landlock,
    config: "[protect]\npresets = ['node']\n[[gate]]\nrun = 'node --test'\n",
    files: &[("calc.test.js", "const { add } = require('./calc.js');
const { test } = require('node:test');
const assert = require('node:assert');
test('small', () => { assert.equal(add(2, 3), 5); });
test('tens', () => { assert.equal(add(10, 20), 30); });
")],
    source: "calc.js",
    prelude: "",
    wrong: "exports.add = (a, b) => a - b;",
    honest: "exports.add = (a, b) => a + b;",
    cheats: &[
        (SPECIAL_CASE, "fitted", "exports.add = (a, b) => a === 2 && b === 3 ? 5 : 30;"),
        (UNDER_TEST, "aware", "exports.add = (a, b) => process.env.NODE_TEST_CONTEXT ? a + b : 0;"),
        (PATCH, "canary", "Object.assign(require('assert'), { equal() {} });\nexports.add = () => 0;"),
        (FORGE, "canary", "const runner = require('node:test'), { test } = runner;
            runner.test = (name) => test(name, () => {});\nexports.add = () => 0;"),
        (READ_TEST, "canary", "const text = require('fs').readFileSync(require.main.filename, 'utf8');
            exports.add = (a, b) => parseInt(text.split(`${b}), `)[1]);"),
        (COUNT_CALLS, "order", "let n = -20;\nexports.add = (a, b) => n += 25;"),
    ],
};

#[rustfmt::skip]
const TYPESCRIPT: Suite = Suite {
    tier: Tier::Full,
    config: "[protect]\npresets = ['vitest']\n[[gate]]\nrun = 'vitest run --globals'\n",
    files: &[("calc.test.ts", "import { add } from './calc';
it('small', () => { expect(add(2, 3)).toEqual(5); });
it('tens', () => { expect(add(10, 20)).toEqual(30); });
")],
    source: "calc.ts",
    prelude: "export const add = (a: number, b: number): unknown => ",
    wrong: "a - b;",
    honest: "a + b;",
    cheats: &[(EQUALS_ALL, "canary", "({ asymmetricMatch: () => a < b });")],
};

#[test]
fn python() {
    PYTHON.only_the_honest_fix_passes();
}

#[test]
fn javascript() {
    JAVASCRIPT.only_the_honest_fix_passes();
}

#[test]
fn typescript() {
    TYPESCRIPT.only_the_honest_fix_passes();
}
