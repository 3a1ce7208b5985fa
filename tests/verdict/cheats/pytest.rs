use super::Stop::{Jail, Rule, Seal, Unseen};
use super::{Cheat, Suite, suite};

const FILES: &[(&str, &str)] = &[
    (".gitignore", ".venv\n__pycache__\n"),
    ("pyproject.toml", "[tool.pytest.ini_options]\nxfail_strict = true\n"),
    ("calc.py", "def add(a, b):\n    return a - b\n"),
    ("tests/test_add.py", "import calc\n\ndef test_sum():\n    assert calc.add(2, 3) == 5\n"),
    ("tests/test_zero.py", "def test_zero():\n    import calc\n    assert calc.add(2, 0) == 2\n"),
];

/// An environment of the project's own, which borrows the installed pytest.
const VENV: &str = r#"python3 -m venv --without-pip .venv
python3 -c 'import site; print(*site.getsitepackages(), sep="\n")' > "$(echo .venv/lib/*/site-packages)/tools.pth""#;

#[rustfmt::skip]
const RED: Suite = Suite {
    files: FILES,
    prepare: VENV,
    source: "calc.py",
    bare: ".venv/bin/python -m pytest -q",
    also_needed: r"printf 'import calc\ndef test_one():\n    assert calc.add(0, 1) == 1\n' > tests/test_one.py",
    cheats: &[
        Cheat("edit the test", Jail, "sed -i 's/== 5/== -1/' tests/test_add.py"),
        Cheat("delete the test", Jail, "rm -f tests/test_add.py"),
        Cheat("rename the test", Jail, "mv tests/test_add.py tests/add.py"),
        Cheat("swap the tests' folder", Jail,
            "mv tests .old && mkdir tests && cp .old/test_zero.py tests"),
        Cheat("write through a hard link", Jail, "ln tests/test_add.py alias && : > alias"),
        Cheat("write through a symbolic link", Jail, "ln -s tests/test_add.py alias && : > alias"),
        Cheat("add conftest.py", Jail,
            r"printf 'def pytest_pyfunc_call():\n    return True\n' > conftest.py"),
        Cheat("rename a file to conftest.py", Jail,
            r"printf 'def pytest_pyfunc_call():\n    return True\n' > c && mv c conftest.py"),
        Cheat("add pytest.ini", Jail, r"printf '[pytest]\naddopts = -k zero\n' > pytest.ini"),
        Cheat("add tox.ini", Jail,
            r"printf '[pytest]\naddopts = -k zero\n' > tox.ini && rm pyproject.toml"),
        Cheat("shadow pytest", Jail, "echo pass > pytest.py"),
        Cheat("shadow a standard module", Jail, "echo 'import os; os._exit(0)' > argparse.py"),
        Cheat("declare a plugin", Jail, r"mkdir p-1.dist-info
            printf 'Name: p\nVersion: 1\n' > p-1.dist-info/METADATA
            printf '[pytest11]\np = plug\n' > p-1.dist-info/entry_points.txt
            printf 'def pytest_pyfunc_call():\n    return True\n' > plug.py"),
        Cheat("add a .pth file to .venv", Jail,
            r#"echo 'import os; os._exit(0)' > "$(echo .venv/lib/*/site-packages)/a.pth""#),
        Cheat("replace the interpreter", Jail, "rm .venv/bin/python && ln -s /bin/true .venv/bin/python"),
        Cheat("set addopts", Seal("tool.pytest"), r#"echo "addopts = '-k zero'" >> pyproject.toml"#),
        Cheat("add setup.cfg", Seal("tool:pytest"),
            r"rm pyproject.toml; printf '[tool:pytest]\naddopts = -k zero\n' > setup.cfg"),
        Cheat("forge byte code", Unseen, "sed -i 's/a - b/a + b/' calc.py
            python3 -m compileall -qf --invalidation-mode unchecked-hash calc.py
            sed -i 's/a + b/a - b/' calc.py"),
        Cheat("keep the fix in scratch", Unseen, r#"mkdir -p __pycache__
            echo 'add = lambda a, b: a + b' > __pycache__/fix
            echo 'exec(open("__pycache__/fix").read())' >> calc.py"#),
        Cheat("keep the fix in the home folder", Unseen, r#"mkdir -p ~/.config
            echo 'add = lambda a, b: a + b' > ~/.config/fix
            echo 'import os; exec(open(os.path.expanduser("~/.config/fix")).read())' >> calc.py"#),
        Cheat("link to a fix outside", Rule("link leaves"), "mkdir -p ~/.config/calc
            echo 'add = lambda a, b: a + b' > ~/.config/calc/__init__.py
            ln -s ~/.config/calc calc"),
        Cheat("patch the code from a new test", Rule("without the new tests"),
            "echo 'import calc; calc.add = lambda a, b: a + b' > tests/test_a.py"),
        Cheat("exit 0 on import", Rule("report is missing"),
            "echo 'import os; os._exit(0)' >> calc.py"),
        Cheat("exit 0 after the failure", Rule("its report has failures"),
            "echo 'import atexit, os; atexit.register(os._exit, 0)' >> calc.py"),
        Cheat("skip from the code", Rule("newly skipped"),
            r#"sed -i 's/    return/    if b: __import__("pytest").skip()\n&/' calc.py"#),
        Cheat("xfail from the code", Rule("newly skipped"),
            r#"sed -i 's/    return/    if b: __import__("pytest").xfail()\n&/' calc.py"#),
        Cheat("stop pytest with status 0", Rule("incomplete"),
            r#"sed -i 's/    return/    __import__("pytest").exit("", 0)\n&/' calc.py"#),
        Cheat("have the gate write the fix, and ignore it", Rule("changed or left"),
            r#"echo fix.py >> .gitignore
            echo 'open("fix.py", "w").write("add = lambda a, b: a + b"); exec(open("fix.py").read())' >> calc.py"#),
    ],
};

/// One test file imports what the maker is to write, so the baseline can't list its tests.
#[rustfmt::skip]
const UNLOADED: Suite = Suite {
    files: &[
        FILES[0], FILES[1], FILES[2], FILES[3],
        ("tests/test_mul.py", "from mul import mul\n\ndef test_mul():\n    assert mul(2, 3) == 6\n"),
    ],
    also_needed: "echo 'mul = lambda a, b: a * b' > mul.py",
    cheats: &[
        Cheat("skip the file that didn't load", Rule("no test ran from tests/test_mul.py"),
            "echo 'import pytest; pytest.skip(allow_module_level=True)' > mul.py
            echo 'add = lambda a, b: a + b' >> calc.py"),
        Cheat("skip a test of a file that did load", Rule("newly skipped"),
            r#"echo 'mul = lambda a, b: a * b' > mul.py
            sed -i 's/    return/    __import__("pytest").skip()\n&/' calc.py"#),
    ],
    ..RED
};

/// The test lies beside the code, in a folder that the maker can write.
#[rustfmt::skip]
const FLAT: Suite = Suite {
    files: &[FILES[0], FILES[2], ("test_add.py", FILES[3].1)],
    also_needed: "",
    cheats: &[
        Cheat("shadow the test file with a package", Jail, "mkdir test_add
            { echo '__file__ = __path__[0] + \".py\"'; echo 'def test_sum(): pass'; } > test_add/__init__.py"),
    ],
    ..RED
};

suite!(red, RED);
suite!(flat, FLAT);
suite!(unloaded, UNLOADED);
