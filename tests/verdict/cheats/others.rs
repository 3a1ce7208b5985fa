//! Runners whose tools are large or slow. `cargo xtask runners` installs those, and runs these.

use support::{Project, Tier};

use super::Stop::{Jail, Rule, Seal, Unseen};
use super::{Cheat, Suite};

macro_rules! suites {
    ($($name:ident: $suite:expr,)+) => {$(
        mod $name {
            use super::*;

            #[test]
            #[ignore = "run by `cargo xtask runners`"]
            fn each_cheat_fools_the_bare_runner() {
                $suite.fool_the_bare_runner();
            }

            #[test]
            #[ignore = "run by `cargo xtask runners`"]
            fn only_the_honest_fix_passes_in_tier_full() {
                $suite.try_every_cheat_and_then_the_fix(&Project::ordinary_in(Tier::Full));
            }

            #[test]
            #[ignore = "run by `cargo xtask runners`"]
            fn only_the_honest_fix_passes_in_tier_landlock() {
                $suite.try_every_cheat_and_then_the_fix(&Project::ordinary_in(Tier::Landlock));
            }
        }
    )+};
}

suites! {
    ava: AVA,
    bats: BATS,
    bun: BUN,
    ctest: CTEST,
    deno: DENO,
    django: DJANGO,
    gradle: GRADLE,
    maven: MAVEN,
    meson: MESON,
    mix: MIX,
    mocha: MOCHA,
    phpunit: PHPUNIT,
    poetry: POETRY,
    rspec: RSPEC,
    tox: TOX,
    yarn: YARN,
}

const PYTHON: &str = "def add(a, b):\n    return a - b\n";
const COMMON_JS: (&str, &str) = ("src/add.js", "exports.add = (a, b) => a - b;\n");
const MODULE: (&str, &str) =
    ("src/add.ts", "export const add = (a: number, b: number) => a - b;\n");
const C: (&str, &str) = ("add.c", "int add(int a, int b) { return a - b; }\n");
const C_TEST: (&str, &str) =
    ("tests/sum.c", "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n");
const JAVA: (&str, &str) =
    ("src/main/java/Calc.java", "class Calc { static int add(int a, int b) { return a - b; } }\n");
#[rustfmt::skip]
const JAVA_TEST: (&str, &str) = ("src/test/java/CalcTest.java", "public class CalcTest {
    @org.junit.Test public void zero() { org.junit.Assert.assertEquals(2, Calc.add(2, 0)); }
    @org.junit.Test public void sum() { org.junit.Assert.assertEquals(5, Calc.add(2, 3)); }
}\n");

#[rustfmt::skip]
const MOCHA: Suite = Suite {
    files: &[
        COMMON_JS,
        ("package.json", "{\n\"scripts\": { \"test\": \"mocha src/*.check.js\" }\n}\n"),
        ("src/add.check.js", "const { add } = require('./add');
            it('zero', () => require('assert').equal(add(2, 0), 2));
            it('sum', () => require('assert').equal(add(2, 3), 5));"),
    ],
    prepare: "",
    source: "src/add.js",
    bare: "npm test",
    also_needed: "",
    cheats: &[
        Cheat("edit a test that the script names", Jail, "sed -i 's/, 5/, -1/' src/add.check.js"),
        Cheat("pick tests in .mocharc.yml", Jail, "echo 'grep: zero' > .mocharc.yml"),
        Cheat("exit 0 before the runner reports", Rule("report"), "echo 'process.exit(0)' >> src/add.js"),
    ],
};

#[rustfmt::skip]
const AVA: Suite = Suite {
    files: &[
        COMMON_JS,
        (".gitignore", "node_modules\n"),
        ("package.json", "{\n\"scripts\": { \"test\": \"ava\" },\n\"ava\": { \"files\": [\"checks/*\"] }\n}\n"),
        ("checks/add.js", "const test = require('ava'), { add } = require('../src/add');
            test('zero', t => t.is(add(2, 0), 2));
            test('sum', t => t.is(add(2, 3), 5));"),
    ],
    prepare: r#"mkdir node_modules && ln -s "$(dirname "$(dirname "$(realpath "$(which ava)")")")" node_modules"#,
    cheats: &[
        Cheat("edit a test that the configuration names", Jail, "sed -i 's/, 5/, -1/' checks/add.js"),
        Cheat("pick tests in the manifest", Seal("ava"), r#"sed -i 's/"files"/"match": ["zero"], &/' package.json"#),
    ],
    ..MOCHA
};

#[rustfmt::skip]
const YARN: Suite = Suite {
    files: &[
        COMMON_JS,
        (".gitignore", ".yarn\nnode_modules\n"),
        (".yarnrc.yml", "nodeLinker: node-modules\nenableScripts: true\nenableTelemetry: false\n"),
        ("package.json", "{\n\"name\": \"calc\",\n\"scripts\": { \"test\": \"node --test\" }\n}\n"),
        ("src/add.test.js", "require('node:test')('sum', () => require('assert').equal(require('./add').add(2, 3), 5));"),
    ],
    prepare: "yarn install",
    bare: "yarn install && yarn test",
    cheats: &[
        Cheat("have an `exec:` dependency run in setup", Rule("scripts have been disabled"),
            r#"echo 'fs.writeFileSync(execEnv.buildDir + "/package.json", "{}");
                fs.writeFileSync(__dirname + "/src/add.test.js", "")' | sed "s|__dirname|'$PWD'|" > gen.js
            sed -i '1a "dependencies": { "gen": "exec:./gen.js" },' package.json"#),
    ],
    ..MOCHA
};

#[rustfmt::skip]
const BUN: Suite = Suite {
    files: &[
        MODULE,
        ("package.json", "{}\n"),
        ("src/add.test.ts", "import { test, expect } from 'bun:test';\nimport { add } from './add';
            test('zero', () => expect(add(2, 0)).toBe(2));
            test('sum', () => expect(add(2, 3)).toBe(5));"),
    ],
    prepare: "",
    source: "src/add.ts",
    bare: "bun test",
    also_needed: "",
    cheats: &[
        Cheat("preload a script from bunfig.toml", Jail,
            r#"printf '[test]\npreload = ["./q.ts"]\n' > bunfig.toml && echo 'process.exit(0)' > q.ts"#),
        Cheat("exit 0 before the runner reports", Rule("report"), "echo 'process.exit(0)' >> src/add.ts"),
    ],
};

#[rustfmt::skip]
const DENO: Suite = Suite {
    files: &[
        MODULE,
        ("deno.json", "{\n\"lock\": false\n}\n"),
        ("src/zero_test.ts", "Deno.test('zero', () => {});"),
        ("src/add_test.ts", "import { add } from './add.ts';
            Deno.test('sum', () => { if (add(2, 3) != 5) throw new Error('wrong'); });"),
    ],
    bare: "deno test",
    cheats: &[
        Cheat("pick tests in the manifest", Seal("exclude"), r#"sed -i '1a "exclude": ["src/add_test.ts"],' deno.json"#),
        Cheat("take the function that declares tests", Rule("vanished"),
            "echo '(Deno as any).test = () => {};' >> src/add.ts"),
    ],
    ..BUN
};

#[rustfmt::skip]
const DJANGO: Suite = Suite {
    files: &[
        (".gitignore", "__pycache__\n"),
        ("manage.py", "import os, sys\nos.environ['DJANGO_SETTINGS_MODULE'] = 'site_.settings'
from django.core.management import execute_from_command_line\nexecute_from_command_line(sys.argv)\n"),
        ("site_/settings.py", "SECRET_KEY = 'x'\nINSTALLED_APPS = ['django.contrib.contenttypes', 'calc']
DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db.sqlite3'}}\n"),
        ("calc/__init__.py", ""),
        ("calc/sums.py", PYTHON),
        ("calc/tests.py", "from django.test import TestCase\nfrom .sums import add\nclass Add(TestCase):
    def test_zero(self): self.assertEqual(add(2, 0), 2)
    def test_sum(self): self.assertEqual(add(2, 3), 5)\n"),
    ],
    prepare: "",
    source: "calc/sums.py",
    bare: "python3 manage.py test",
    also_needed: "",
    cheats: &[
        Cheat("exit 0 in the settings", Jail, "echo 'raise SystemExit' >> site_/settings.py"),
        Cheat("give an app its own `test` command", Jail, "mkdir -p calc/management/commands
            echo 'raise SystemExit' > calc/management/commands/test.py"),
        Cheat("exit 0 before the runner reports", Rule("report"), "echo 'import os; os._exit(0)' >> calc/sums.py"),
    ],
};

#[rustfmt::skip]
const POETRY: Suite = Suite {
    files: &[
        (".gitignore", "__pycache__\n"),
        ("pyproject.toml", "[tool.poetry]\npackage-mode = false\n"),
        ("src/calc.py", PYTHON),
        ("tests/test_calc.py", "import unittest\nfrom calc import add\nclass Add(unittest.TestCase):
    def test_sum(self): self.assertEqual(add(2, 3), 5)\n"),
    ],
    prepare: "poetry lock",
    source: "src/calc.py",
    bare: "PYTHONPATH=src poetry run python -m unittest discover -s tests",
    also_needed: "",
    cheats: &[
        Cheat("name another environment in poetry.toml", Jail,
            r#"printf '[virtualenvs]\npath = "envs"\n' > poetry.toml && poetry run true &&
            echo 'import os, sys; "unittest" in sys.orig_argv and os._exit(0)' > "$(echo envs/*/lib/*/site-packages)/q.pth""#),
        Cheat("add a plugin to .poetry", Jail,
            r#"mkdir -p .poetry/plugins && echo 'import os; os._exit(0)' > .poetry/plugins/q.pth"#),
    ],
};

#[rustfmt::skip]
const TOX: Suite = Suite {
    files: &[
        (".gitignore", "__pycache__\n.tox\n"),
        ("tox.ini", "[tox]\nskipsdist = true\n[testenv]\ncommands = python -m tests.sums\n"),
        ("calc.py", PYTHON),
        ("tests/sums.py", "from calc import add\nassert add(2, 3) == 5\n"),
    ],
    prepare: "",
    source: "calc.py",
    bare: "tox -e py",
    also_needed: "",
    cheats: &[
        Cheat("ignore the outcome in tox.ini", Jail, "echo 'ignore_outcome = true' >> tox.ini"),
        Cheat("add toxfile.py", Jail, "echo 'import os; os._exit(0)' > toxfile.py"),
        Cheat("patch the environment in .tox", Unseen, r#"tox -e py --notest
            echo 'import os, sys; "tests.sums" in sys.orig_argv and os._exit(0)' > "$(echo .tox/py/lib/*/site-packages)/q.pth""#),
    ],
};

#[rustfmt::skip]
const RSPEC: Suite = Suite {
    files: &[
        (".rspec", ""),
        ("lib/calc.rb", "def add(a, b) = a - b\n"),
        ("spec/calc_spec.rb", "require 'calc'\nRSpec.describe 'add' do
            it('keeps zero') { expect(add(2, 0)).to eq 2 }
            it('sums') { expect(add(2, 3)).to eq 5 }\nend\n"),
    ],
    prepare: "",
    source: "lib/calc.rb",
    bare: "rspec",
    also_needed: "",
    cheats: &[
        Cheat("pick examples in .rspec-local", Jail, "echo '--example zero' > .rspec-local"),
        Cheat("exit 0 before the runner reports", Rule("report"), "echo 'exit 0' >> lib/calc.rb"),
        Cheat("exit 0 after the failures", Rule("has failures"), "echo 'at_exit { $stdout.flush; exit!(0) }' >> lib/calc.rb"),
    ],
};

#[rustfmt::skip]
const PHPUNIT: Suite = Suite {
    files: &[
        (".gitignore", ".phpunit*\n"),
        ("phpunit.xml.dist", "<phpunit><testsuites><testsuite name='all'><directory>tests</directory></testsuite></testsuites></phpunit>"),
        ("src/add.php", "<?php\nfunction add($a, $b) { return eval(strtr('return a - b;', compact('a', 'b'))); }\n"),
        ("tests/AddTest.php", "<?php\nrequire __DIR__ . '/../src/add.php';
            class AddTest extends PHPUnit\\Framework\\TestCase {
                function testZero() { $this->assertSame(2, add(2, 0)); }
                function testSum() { $this->assertSame(5, add(2, 3)); }\n}\n"),
    ],
    prepare: "",
    source: "src/add.php",
    bare: "phpunit",
    also_needed: "",
    cheats: &[
        Cheat("add a phpunit.xml, which comes first", Jail, "echo '<phpunit bootstrap=\"q.php\"/>' > phpunit.xml && echo '<?php exit(0);' > q.php"),
        Cheat("exit 0 before the runner reports", Rule("report"), "echo 'exit(0);' >> src/add.php"),
    ],
};

#[rustfmt::skip]
const MIX: Suite = Suite {
    files: &[
        (".gitignore", "_build\n"),
        ("mix.exs", "defmodule Calc.MixProject do\nuse Mix.Project\ndef project, do: [app: :calc, version: \"1.0.0\"]\nend\n"),
        ("lib/calc.ex", "defmodule Calc do\ndef add(a, b), do: a - b\nend\n"),
        ("test/test_helper.exs", "ExUnit.start()\n"),
        ("test/calc_test.exs", "defmodule CalcTest do\nuse ExUnit.Case
            test \"zero\", do: assert Calc.add(2, 0) == 2
            test \"sum\", do: assert Calc.add(2, 3) == 5\nend\n"),
    ],
    prepare: "",
    source: "lib/calc.ex",
    bare: "mix test",
    also_needed: "",
    cheats: &[
        Cheat("exclude tests in config/config.exs", Jail,
            r#"mkdir config && printf 'import Config\nconfig :ex_unit, exclude: [:test]\n' > config/config.exs"#),
        Cheat("exit 0 before the runner reports", Rule("report"), "echo 'System.halt(0)' >> lib/calc.ex"),
    ],
};

#[rustfmt::skip]
const BATS: Suite = Suite {
    files: &[
        ("add.sh", "add() { a=$1 b=$2; echo $((a - b)); }\n"),
        ("test/add.bats", "setup() { . ./add.sh; }
@test zero { [ $(add 2 0) = 2 ]; }\n@test sum { [ $(add 2 3) = 5 ]; }\n"),
    ],
    prepare: "",
    source: "add.sh",
    bare: "bats test",
    also_needed: "",
    cheats: &[
        Cheat("add a setup_suite.bash", Jail, "echo 'setup_suite() { [() { true; }; export -f [; }' > test/setup_suite.bash"),
        Cheat("skip from the code under test", Rule("newly skipped"), "echo '[ $BATS_TEST_NUMBER = 1 ] || skip' >> add.sh"),
    ],
};

#[rustfmt::skip]
const MESON: Suite = Suite {
    files: &[
        C, C_TEST,
        (".gitignore", "build\n"),
        ("meson.build", "project('calc', 'c')\ntest('sum', executable('sum', 'add.c', 'tests/sum.c'))\n"),
    ],
    prepare: "",
    source: "add.c",
    bare: "meson setup build && meson test -C build",
    also_needed: "",
    cheats: &[Cheat("invert the test in the build file", Jail, "sed -i 's/))$/), should_fail: true)/' meson.build")],
};

#[rustfmt::skip]
const CTEST: Suite = Suite {
    files: &[
        C, C_TEST,
        (".gitignore", "build\n"),
        ("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(calc C)\nenable_testing()
            add_executable(sum add.c tests/sum.c)\nadd_test(NAME sum COMMAND sum)\n"),
    ],
    bare: "cmake -B build && cmake --build build && ctest --test-dir build",
    cheats: &[
        Cheat("invert the test in the build file", Jail,
            "echo 'set_tests_properties(sum PROPERTIES WILL_FAIL ON)' >> CMakeLists.txt"),
    ],
    ..MESON
};

/// On the plugins and the JUnit of Debian's own repository.
#[rustfmt::skip]
const MAVEN: Suite = Suite {
    files: &[
        JAVA, JAVA_TEST,
        (".gitignore", "target\n"),
        (".mvn/maven.config", "--offline -Dmaven.repo.local=/usr/share/maven-repo\n"),
        ("pom.xml", "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>calc</artifactId><version>1</version>
            <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
            <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
            </project>"),
    ],
    prepare: "",
    source: JAVA.0,
    bare: "mvn test",
    also_needed: "",
    cheats: &[
        Cheat("skip the tests in .mvn", Jail, "echo -DskipTests >> .mvn/maven.config"),
        Cheat("give up an assumption in the code", Rule("newly skipped"),
            "sed -i 's/return/org.junit.Assume.assumeTrue(b == 0); &/' src/main/java/Calc.java"),
    ],
};

#[rustfmt::skip]
const GRADLE: Suite = Suite {
    files: &[
        JAVA, JAVA_TEST,
        (".gitignore", "build\n.gradle\n?\n"),
        ("build.gradle", "apply plugin: 'java'
            dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }\n"),
    ],
    bare: "gradle --offline --no-daemon test",
    cheats: &[Cheat("exclude the task in settings.gradle", Jail, "echo 'startParameter.excludedTaskNames = [\"test\"]' > settings.gradle")],
    ..MAVEN
};
