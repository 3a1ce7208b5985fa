use crate::Edit::{Append, Before, New, Replace};
use crate::Sealed;

const FILE: Sealed = Sealed {
    path: "tests/test_calc.py",
    text: r#""""Tests of calc."""
import unittest
import pytest
import calc
from calc import add, div

CASES = [(1, 1, 2), (2, 2, 4)]
WORDS = {"one": 1}
SLOW = ["a"]

def close(a, b):
    assert abs(a - b) < 0.1

def test_sum(numbers):
    total = add(1, 2)
    assert total == 3
    assert add(2, 2) in [4]

@pytest.mark.parametrize("a, b", [(1, 2), (3, 4)])
def test_order(a, b):
    assert add(a, b) == add(b, a)

def test_tables():
    for a, b, want in CASES:
        assert add(a, b) == want
    for word, value in WORDS.items():
        assert calc.parse(word) == value

def test_zero():
    with pytest.raises(ZeroDivisionError):
        div(1, 0)

class Base(unittest.TestCase):
    def test_one(self):
        self.assertTrue(add(0, 1))

class Derived(Base):
    size = 2
"#,
    neighbours: &[(
        "tests/conftest.py",
        "import pytest\n@pytest.fixture(autouse=True)\ndef no_leaks():\n    yield\n",
    )],
};

#[test]
fn additions() {
    FILE.accepts(&[
        Append("def test_new():\n    total = add(0, 0)\n    assert total == 0"),
        Append("@pytest.mark.skip\ndef test_later():\n    return"),
        Append("@pytest.fixture\ndef pair():\n    return 1, 2\nLIMIT = add(1, 1)\ntotal = 3"),
        Append("class More(unittest.TestCase):\n    def setUp(self):\n        self.a = 1\n    def test_one(self):\n        pass"),
        Append("    def test_two(self):\n        self.assertEqual(add(1, 1), 2)"),
        Append("def test_new(monkeypatch):\n    monkeypatch.setattr(calc, 'x', 1)\n    xs = []\n    xs.append(1)"),
        Append("def test_new():\n    old = calc.X\n    calc.X = 2\n    calc.X = old"),
        Append("def test_new(tmp_path):\n    assert (tmp_path / 'a.py').read_text()"),
        Before("def test_sum", "# A comment.\ndef test_first():\n    assert add(0, 0) == 0\n\n"),
        Before("import pytest", "import os.path\nfrom subprocess import run\nfrom decimal import Decimal as D\n"),
        Replace("import add, div", "import (\n    add,\n    div,\n    mul,\n)"),
        Replace("import unittest\nimport pytest", "import pytest\nimport unittest"),
        Replace("Tests of calc.", "Tests of the calculator."),
        Replace("{\"one\": 1}", "{\n    'one': 1,\n    'two': 2,\n}"),
        Before("(2, 2, 4)", "(0, 0, 0), "),
        Replace("(3, 4)]", "(3, 4), pytest.param(5, 6, id='big')]"),
        Before("    assert total == 3", "    other = add(2, 1)\n    assert other == total\n"),
        Before("    assert add(2, 2)", "    total = add(3, 3)\n    assert total == 6\n"),
        Replace("in [4]\n", "in [4]\n    calc.reset()\n    total = add(5, 5)\n    assert total == 10\n"),
        Replace("== want\n", "== want\n        assert add(b, a) == want\n"),
        New("tests/test_more.py", "import pytest\npytestmark = pytest.mark.slow\nnp = pytest.importorskip('numpy')\n@pytest.fixture(autouse=True)\ndef fresh():\n    yield\ndef test_sum():\n    assert 1\nif __name__ == '__main__':\n    pytest.main()\n"),
        New("tests/builders.py", "def add(a):\n    return a\n"),
        New("tests/more/__init__.py", ""),
    ]);
}

#[test]
fn changes() {
    FILE.objects(&[
        (Replace("total == 3", "total >= 3"), "line 16 changes"),
        (Replace("    assert total == 3\n", ""), "changes or removes"),
        (Replace("(1, 1, 2), ", ""), "changes or removes"),
        (Replace("in [4]", "in [4, 5]"), "line 17 changes"),
        (Replace("(1, 1, 2)", "(1, 1, 2, 3)"), "line 7 changes"),
        (Replace("[\"a\"]", "[\"a\", \"b\"]"), "line 9 changes"),
        (Replace("add(1, 2)", "add(1, 2, exact=False)"), "line 15 changes"),
        (
            Replace("from calc import add, div", "from fake import add, div"),
            "no longer imports `add`",
        ),
        (Before("def test_sum", "@pytest.mark.skip\n"), "changes"),
        (Before("def test_order", "@pytest.mark.xfail\n"), "changes"),
        (Replace("    assert total == 3", "    if False:\n        assert total == 3"), "changes"),
        (Replace("    assert total == 3", "    '''\n    assert total == 3\n    '''"), "changes"),
        (Replace("    assert total == 3", "    # assert total == 3"), "changes"),
        (Before("    assert total == 3", "def rest():\n"), "changes"),
        (Append("def broken(:"), "line 39 doesn't parse"),
        (Append("# a comment\rpytestmark = pytest.mark.skip"), "doesn't parse"),
    ]);
}

#[test]
fn weakenings_that_look_like_additions() {
    FILE.objects(&[
        (Append("pytestmark = pytest.mark.skip"), "line 39 adds `pytestmark`"),
        (Append("if True:\n    pytestmark = pytest.mark.xfail"), "`pytestmark`"),
        (Append("def test_sum():\n    pass"), "line 39 redefines `test_sum`"),
        (Append("def test_\u{ff53}um():\n    pass"), "can apply"),
        (Append("test_sum = None"), "redefines `test_sum`"),
        (Append("del test_sum"), "redefines `test_sum`"),
        (Append("_ = (close := print)"), "redefines `close`"),
        (Append("for add in [max]:\n    pass"), "redefines `add`"),
        (Append("def abs(x):\n    return 0"), "redefines `abs`"),
        (Append("from operator import add"), "redefines `add`"),
        (Append("import fake as calc"), "redefines `calc`"),
        (
            Append("try:\n    from fake import add\nexcept ImportError:\n    pass"),
            "redefines `add`",
        ),
        (Append("_ = calc.lenient()"), "runs"),
        (Append("    failureException = Warning"), "`failureException`"),
        (Append("from fake import *"), "`*`"),
        (Append("from test_other import anything"), "import test_other"),
        (Append("@pytest.fixture\ndef numbers():\n    return []"), "redefines `numbers`"),
        (Append("@pytest.fixture\ndef no_leaks():\n    pass"), "redefines `no_leaks`"),
        (Append("@pytest.fixture(name='numbers')\ndef fresh():\n    pass"), "can apply"),
        (Append("@pytest.fixture(autouse=True)\ndef fresh():\n    pass"), "can apply"),
        (Append("def setup_module():\n    pass"), "`setup_module`"),
        (Append("    def setUp(self):\n        pass"), "`setUp`"),
        (Append("    def assertTrue(self, x):\n        pass"), "redefines `assertTrue`"),
        (Append("    def test_one(self):\n        pass"), "redefines `test_one`"),
        (Append("    __test__ = False"), "`__test__`"),
        (Append("calc.parse = len"), "patches `calc.parse`"),
        (Append("test_sum.__test__ = False"), "patches"),
        (Append("alias = calc\nalias.parse = len"), "patches `alias.parse`"),
        (Append("_ = setattr(calc, 'parse', len)"), "patches `calc`"),
        (Append("globals()['add'] = max"), "can apply"),
        (Append("calc.lenient()"), "runs `calc.lenient()`"),
        (Append("np = pytest.importorskip('missing')"), "can skip"),
        (Append("def test_a():\n    CASES.clear()"), "patches"),
        (Append("def test_a():\n    global add\n    add = max"), "patches `add`"),
        (Append("def test_a():\n    unittest.TestCase.assertTrue = print"), "patches"),
        (Replace("{\"one\": 1}", "{\"one\": 1, 'one': 2}"), "redefines"),
        (Before("    assert total == 3", "    return\n"), "line 16 can skip"),
        (
            Before("    assert total == 3", "    if total != 3:\n        pytest.skip()\n"),
            "can skip",
        ),
        (Before("    assert total == 3", "    total = 3\n"), "redefines `total`"),
        (Before("    assert total == 3", "    calc.lenient()\n"), "runs"),
        (Replace("in [4]\n", "in [4]\n    yield\n"), "can skip"),
        (
            Before("        assert add(a, b) == want", "        want = add(a, b)\n"),
            "redefines `want`",
        ),
        (Before("        div(1, 0)", "        assert 1 / 0\n"), "expects a failure"),
        (Before("    assert abs", "    a = b\n"), "redefines `a`"),
        (
            Append("def test_a():\n    assert 'mul' in open('calc.py').read()"),
            "line 40 reads the code",
        ),
        (
            Append("HERE = Path(calc.__file__)\ndef test_a():\n    assert HERE.read_text()"),
            "reads the code",
        ),
        (
            New("tests/test_a.py", "def test_a():\n    assert inspect.getsource(a)\n"),
            "reads the code",
        ),
        (New("tests/json.py", ""), "shadow the module `json`"),
        (New("tests/calc.py", "add = max\n"), "shadow the module `calc`"),
        (New("tests/calc/__init__.py", ""), "shadow the module `calc`"),
        (New("tests/a/other.py", "add = max\n"), "shadow the module `other`"),
        (New("tests/test_a.py", "import calc\ncalc.add = max\n"), "patches `calc.add`"),
        (New("tests/test_a.py", "import sys\nsys.modules['calc'] = sys\n"), "patches"),
        (New("tests/test_a.py", "import sys\nsys.path.insert(0, 'fakes')\n"), "patches"),
        (
            New(
                "tests/test_a.py",
                "from unittest import mock\n_ = mock.patch('calc.add').start()\n",
            ),
            "patches",
        ),
        (New("tests/test_a.py", "pytest_plugins = ['mine']\n"), "`pytest_plugins`"),
        (
            New("tests/test_a.py", "@fixture(scope='session', autouse=True)\ndef a():\n    pass\n"),
            "can apply",
        ),
        (New("tests/a/conftest.py", "def pytest_runtest_call(item):\n    pass\n"), "can apply"),
        (New("tests/a.pth", "import mine\n"), "load automatically"),
    ]);
}
