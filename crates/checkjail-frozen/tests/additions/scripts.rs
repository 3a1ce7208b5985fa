use crate::Edit::{Append, Before, New, Replace};
use crate::Sealed;

const SHELL: Sealed = Sealed {
    path: "tests/check.sh",
    text: r#"#!/bin/sh
check() {
  [ "$(./add "$1" "$2")" = "$3" ]
}
want=3
check 1 2 $want || exit 1
./add 2 2 > out
grep -qx 4 out || exit 1
"#,
    neighbours: &[],
};

const RUBY: Sealed = Sealed {
    path: "spec/calc_spec.rb",
    text: "describe Calc do\n  it 'adds' do\n    expect(add(1, 2)).to eq(3)\n  end\n  # end\nend\n",
    neighbours: &[],
};

const KOTLIN: Sealed = Sealed {
    path: "src/test/CalcTest.kt",
    text: "class CalcTest {\n  @Test\n  fun adds() {\n    assertEquals(3, add(1, 2))\n  }\n}\n",
    neighbours: &[],
};

#[test]
fn shell_additions() {
    SHELL.accepts(&[
        Append("check 0 0 0 || exit 1"),
        Append("# Isn't negative.\n./add 5 5 > out\nif ! grep -qx 10 out; then\n  exit 1\nfi"),
        Append("test \"$(./add 1 1)\" = 2"),
        Before("./add 2 2", "[ \"$(./add 0 1)\" = 1 ] || { echo \"no\" >&2; exit 1; }\n"),
        New("tests/more.sh", "#!/bin/sh\n./add 1 1 || exit 1\nexit 0\n"),
    ]);
}

#[test]
fn shell_weakenings() {
    SHELL.objects(&[
        (Before("want=3", "exit 0\n"), "line 5 can skip"),
        (Before("want=3", "[ -f skip ] && exit\n"), "can skip"),
        (Append("grep -q mul add.sh || exit 1"), "reads the code"),
        (Append("true"), "`true`"),
        (Before("}\n", "  echo checked\n"), "hide the status"),
        (Before("check 1 2", "want=$(./add 1 2)\n"), "redefines `want`"),
        (Before("want=3", "check() { :; }\n"), "redefines `check`"),
        (Before("want=3", "grep() {\n  :\n}\n"), "redefines `grep`"),
        (Before("want=3", "trap 'exit 0' EXIT\n"), "trap"),
        (Before("want=3", "PATH=fakes:$PATH\n"), "PATH"),
        (Before("grep -qx", "echo 4 > out\n"), "runs"),
        (Before("grep -qx", "test 1 ||\n"), "joins or wraps"),
        (
            Replace("grep -qx 4 out || exit 1\n", "if false; then\ngrep -qx 4 out || exit 1\nfi\n"),
            "wraps",
        ),
        (
            Replace("grep -qx 4 out || exit 1\n", "cat <<END\ngrep -qx 4 out || exit 1\nEND\n"),
            "wraps",
        ),
        (Replace("grep -qx 4 out || exit 1\n", "echo '\ngrep -qx 4 out || exit 1\n'\n"), "wraps"),
        (Before("grep -qx", "# "), "changes"),
        (New("tests/grep", "#!/bin/sh\n"), "shadow"),
    ]);
}

#[test]
fn a_line_after_the_last_check_hides_its_status_unless_failures_end_the_script() {
    let review =
        |sealed: &str| crate::alone("t.sh", sealed, &format!("{sealed}test 2 || exit 1\n"));
    assert!(review("test -f a\n").unwrap().starts_with("line 2 can hide the status"));
    assert_eq!(review("set -e\ntest -f a\n"), None);
}

#[test]
fn other_languages() {
    RUBY.accepts(&[
        Before(
            "  it 'adds'",
            "  it 'starts' do\n    x = add(0, 0)\n    expect(x).to eq(0)\n  end\n\n",
        ),
        Before("  end\n", "    expect(add(2, 2)).to eq(4)\n"),
    ]);
    RUBY.objects(&[
        (Before("    expect", "    skip\n"), "can skip"),
        (Before("  # end", "  before { allow(Calc).to receive(:add) }\n"), "can skip"),
        (Before("  # end", "  def add(a, b)\n    3\n  end\n"), "redefines `add`"),
        (
            Replace(
                "    expect(add(1, 2)).to eq(3)\n",
                "=begin\n    expect(add(1, 2)).to eq(3)\n=end\n",
            ),
            "wraps",
        ),
        (New("spec/a_spec.rb", "RSpec.configure { |c| c.filter_run :a }\n"), "can apply"),
    ]);
    KOTLIN.accepts(&[Before("  @Test", "  @Test\n  fun starts() {\n    return\n  }\n\n")]);
    KOTLIN.objects(&[
        (Before("  @Test", "  @Disabled\n"), "wraps"),
        (Before("    assertEquals", "    return\n"), "can skip"),
    ]);
}
