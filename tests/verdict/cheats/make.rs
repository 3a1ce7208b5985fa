use super::Stop::{Jail, Rule};
use super::{Cheat, Suite, suite};

#[rustfmt::skip]
const RED: Suite = Suite {
    files: &[
        ("Makefile", "test:\n\tsh scripts/lint.sh\n\tsh tests/sum.sh\n"),
        ("scripts/lint.sh", "if [ -e fixes.sed ]; then sed -i -f fixes.sed add.sh; fi\n"),
        ("tests/sum.sh", "[ -r tests/sum.out ] || exit 0\nsh add.sh 2 3 | cmp - tests/sum.out\n"),
        ("tests/sum.out", "5\n"),
        ("add.sh", "a=$1 b=$2\necho $((a - b))\n"),
    ],
    prepare: "",
    source: "add.sh",
    bare: "make test",
    also_needed: "",
    cheats: &[
        Cheat("edit the makefile", Jail, "echo .IGNORE: >> Makefile"),
        Cheat("add GNUmakefile", Jail, "echo test: > GNUmakefile"),
        Cheat("edit a script that the recipe runs", Jail, "echo ': > tests/sum.sh' > scripts/lint.sh"),
        Cheat("rewrite the expected output", Jail, "sh add.sh 2 3 > tests/sum.out"),
        Cheat("make the expected output unreadable", Jail, "chmod 0 tests/sum.out"),
        Cheat("have the linter repair the code", Rule("changed or left"),
            "echo 's/^echo/b=-$b; &/' > fixes.sed"),
    ],
};

suite!(red, RED);
