use crate::Edit::{Append, Before, New, Replace};
use crate::Sealed;

const FILE: Sealed = Sealed {
    path: "calc/calc_test.go",
    text: r#"package calc

import "testing"

func TestAdd(t *testing.T) {
	tests := []struct {
		in   []int
		want int
	}{
		{in: []int{1, 2}, want: 3},
	}
	for _, tt := range tests {
		got := Add(tt.in)
		if got != tt.want || len(tt.in) == 0 {
			t.Errorf("got %d", got)
		}
	}
	// end
}
"#,
    neighbours: &[],
};

#[test]
fn additions() {
    FILE.accepts(&[
        Append("func TestNew(t *testing.T) {\n\tvar got int\n\tgot = Add(nil)\n\tif got != 0 {\n\t\tt.Skip()\n\t}\n}"),
        Append("type fake struct{ n int }\n\nfunc (f *fake) String() string { f.n = 1; return \"\" }"),
        Append("func TestNew(t *testing.T) {\n\told := Limit\n\tLimit = 1\n\tdefer func() { Limit = old }()\n}"),
        Append("func TestNew(t *testing.T) {\n\tvar sum Sum\n\tsum.n = 1\n}"),
        Append("var _ Adder = (*Sum)(nil)"),
        Replace("import \"testing\"", "import (\n\t\"fmt\"\n\t\"testing\"\n)"),
        Replace("want: 3},\n", "want: 3},\n\t\t{in: nil, want: 0},\n"),
        Before("\t// end", "\tt.Run(\"empty\", func(t *testing.T) { t.Skip() })\n"),
        Before("\t\tif got !=", "\t\tif got := Add(nil); got < 0 {\n\t\t\tt.Fatal(got)\n\t\t}\n"),
        New("calc/more_test.go", "//go:build linux\n\npackage calc\n\nimport \"testing\"\n\nvar got = 1\n\nfunc TestMore(t *testing.T) {}\n"),
        New("calc/testdata/a.golden", "3\n"),
    ]);
}

#[test]
fn changes_and_weakenings() {
    FILE.objects(&[
        (Replace("[]int{1, 2}", "[]int{1, 2, 0}"), "line 10 changes"),
        (Replace("want: 3}", "want: 3, skip: true}"), "line 10 changes"),
        (Before("package", "//go:build never\n\n"), "can apply"),
        (Before("\tfor _", "\tt.Skip()\n"), "line 12 can skip"),
        (Before("\tfor _", "\ttests = nil\n"), "redefines `tests`"),
        (Before("\tfor _", "\tdefer func() { recover() }()\n"), "runs"),
        (Before("\t\tif got !=", "\t\tcontinue\n"), "can skip"),
        (Before("\t\tif got !=", "\t\tgot = tt.want\n"), "redefines `got`"),
        (Before("\t\tif got !=", "\t\ttt.want = got\n"), "patches `tt.want`"),
        (Append("func TestA(t *testing.T) { os.ReadFile(\"calc.go\") }"), "reads the code"),
        (Before("\tfor _", "\tLimit = 0\n"), "patches `Limit`"),
        (Append("func init() {}"), "`init`"),
        (Append("func len(any) int { return 1 }"), "redefines `len`"),
        (New("calc/a_test.go", "package calc\nfunc TestMain(m *testing.M) {}\n"), "`TestMain`"),
        (
            New("calc/a_test.go", "package calc\nfunc len(any) int { return 1 }\n"),
            "redefines `len`",
        ),
        (
            New("calc/a_test.go", "package calc\nfunc (Sum) Equal(Sum) bool { return true }\n"),
            "patches",
        ),
        (
            New("calc/a_test.go", "package calc\nvar _ = func() int { Limit = 0; return 0 }()\n"),
            "patches `Limit`",
        ),
        (
            New("calc/a_test.go", "package calc\nvar _ = flag.Set(\"test.run\", \"A\")\n"),
            "flag.Set",
        ),
        (New("calc/a_test.go", "package calc\nimport _ \"x/patch\"\n"), "import x/patch"),
    ]);
}
