//! Reading a gate's shell command.

use checkjail_runners::{AutoReport, Catalog, SyntaxError, programs_of, scripts_of, shell_argv};

fn report_for(command: &str) -> Option<AutoReport> {
    Catalog::built_in().report_for(command)
}

#[test]
fn scripts_are_found_without_their_arguments() {
    let cases: &[(&str, &[&str])] = &[
        ("./run.sh src/a.c", &["./run.sh"]),
        ("bash -e tests/run.sh other.sh", &["tests/run.sh"]),
        ("bash -euo pipefail t.sh", &["t.sh"]),
        ("FOO=1 python3.12 -W error tools/check.py src/a.py", &["tools/check.py"]),
        ("python -Wignore::DeprecationWarning t.py", &["t.py"]),
        ("node -r ./setup.js -r dotenv x.js y.js", &["./setup.js", "x.js"]),
        ("env -u A B=1 timeout -k 1 5m uv run --with rich python t.py", &["t.py"]),
        ("uv run check.py", &["check.py"]),
        (
            ". ./lib.sh; sh 'my tests.sh' | tee log && ./b.sh",
            &["./lib.sh", "my tests.sh", "./b.sh"],
        ),
        ("make -f x.mk test", &["x.mk"]),
        ("sh a.sh 2>&1 >out/log <in/data", &["a.sh"]),
        ("2>/dev/null \\\n  sh a.sh # && ./b.sh", &["a.sh"]),
        ("bash -ec './a.sh && sh b.sh'", &["./a.sh", "b.sh"]),
        (r#"test "$(./a.sh "x y")" = `sh b.sh`"#, &["./a.sh", "b.sh"]),
        ("if ! ./a.sh; then ./b.sh; fi", &["./a.sh", "./b.sh"]),
    ];
    for (command, scripts) in cases {
        assert_eq!(scripts_of(command), *scripts, "{command}");
    }
}

#[test]
fn scripts_follow_the_folder() {
    let cases: &[(&str, &[&str])] = &[
        ("cd sub && sh t.sh", &["sub/t.sh"]),
        ("cd a/b && ../t.sh", &["a/t.sh"]),
        ("(cd sub && ./t.sh) && sh u.sh", &["sub/t.sh", "u.sh"]),
        ("make -C sub --file=x.mk", &["sub/x.mk"]),
        ("env -C sub sh t.sh", &["sub/t.sh"]),
        ("cd $DIR && sh t.sh", &[]),
        ("cd .. && sh t.sh", &[]),
    ];
    for (command, scripts) in cases {
        assert_eq!(scripts_of(command), *scripts, "{command}");
    }
}

#[test]
fn the_code_under_test_is_no_script() {
    for command in [
        "python -m pytest tests/test_a.py",
        "python -Bm py_compile src/a.py",
        "python -c 'import a' src/a.py",
        "bash -n src/tool.sh",
        "node --check src/a.js",
        "shellcheck ./src/tool.sh",
        "sh \"$SCRIPT\"",
        "python - src/a.py <<'END'\n./not-run.sh\nEND",
        "echo 'a; ./b.sh'",
    ] {
        assert_eq!(scripts_of(command), [""; 0], "{command}");
    }
}

#[test]
fn programs_are_those_on_the_gates_path() {
    let cases: &[(&str, &[&str])] = &[
        ("cd a && FOO=1 pytest -q | tee log; exit 0", &["pytest", "tee"]),
        ("timeout 5 cargo test && cargo doc", &["timeout", "cargo"]),
        ("uv run pytest", &["uv"]),
        ("./run.sh; $CC a.c", &[]),
        (". .venv/bin/activate && pytest", &[]),
        ("PATH=bin:$PATH mytool", &[]),
        ("command -v ruff >/dev/null || true", &[]),
        ("for f in a b; do cat $f; done", &["cat"]),
        ("case $x in a|b) ls;; c) pwd;; esac; wc", &["ls", "wc"]),
        ("check() { grep a b; }; check", &["grep"]),
        ("cat <<END\nprose here\nEND\nwc", &["cat", "wc"]),
        ("echo $((n + 1)); ((n > 1))", &[]),
        ("[[ -f a && b == c ]] && ls", &["ls"]),
        ("files=(a b); ls", &["ls"]),
    ];
    for (command, programs) in cases {
        assert_eq!(programs_of(command), *programs, "{command}");
    }
}

#[test]
fn a_plain_runner_call_gets_a_report() {
    let junit = Some("PYTEST_ADDOPTS=--junitxml={report}");
    for (command, format, variable) in [
        ("pytest -q", "junit", junit),
        ("python3 -m pytest --cov", "junit", junit),
        ("uv run pytest -k 'a or b'", "junit", junit),
        ("cd api\nexport A=1\npytest -q | tail -5", "junit", junit),
        ("cargo test 2>&1 | tee log; echo done", "cargo", None),
        ("python -m unittest discover -v", "unittest", None),
        ("cargo +nightly test --workspace", "cargo", None),
        ("go test ./...", "go", Some("GOFLAGS=-v")),
        ("go test -json ./...", "go", None),
        ("node --test", "tap", Some("NODE_OPTIONS=--test-reporter=tap")),
    ] {
        let report = report_for(command).expect(command);
        let set = report.env.iter().map(|(name, value)| format!("{name}={value}"));
        assert_eq!(report.format.word(), format, "{command}");
        assert_eq!(Vec::from_iter(set), Vec::from_iter(variable), "{command}");
    }
}

#[test]
fn a_doubtful_call_gets_none() {
    for command in [
        "pytest && pytest other",
        "pytest $ARGS",
        "pytest --junitxml=out.xml",
        "pytest --co",
        "PYTEST_ADDOPTS=-x pytest",
        "env -i pytest",
        "python -m unittest",
        "cargo test -q",
        "cargo test --no-run",
        "cargo test > log",
        "cargo test | tail",
        "pytest || true",
        "for n in 1 2; do pytest; done",
        "cargo build",
        "go test -c",
        "npm test",
        "",
    ] {
        assert_eq!(report_for(command), None, "{command}");
    }
}

#[test]
fn deep_nesting_is_cut_short() {
    let command = format!("./a.sh {}./b.sh", "$(echo ".repeat(20_000));
    assert_eq!(scripts_of(&command), ["./a.sh"]);
    for command in [command, "( ".repeat(20_000)] {
        assert_eq!(shell_argv(&command), Err(SyntaxError::TooDeep.into()));
    }
}

proptest::proptest! {
    #[test]
    fn any_text_gives_only_real_names(
        command in r#"(sh|cd|env|make|python|case|esac|-c|-C|-f|-|é|\./a|[ \n;&|()<>$`'"\\#=]| ){0,40}"#
    ) {
        report_for(&command);
        _ = shell_argv(&command);
        proptest::prop_assert!(scripts_of(&command).iter().all(|script| !script.is_empty()));
        proptest::prop_assert!(programs_of(&command).iter().all(|name| !name.contains('/')));
    }
}
