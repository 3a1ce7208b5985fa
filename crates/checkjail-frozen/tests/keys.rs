//! Frozen keys in TOML, JSON and INI.
#![cfg(test)]

use std::path::Path;

use checkjail_frozen::{Error, Parts};

struct Manifest {
    path: &'static Path,
    parts: Parts,
    sealed: Option<&'static str>,
}

fn freeze(path: &'static str, keys: &[&str], sealed: impl Into<Option<&'static str>>) -> Manifest {
    let parts = Parts::Keys(keys.iter().map(|key| key.to_string()).collect());
    Manifest { path: Path::new(path), parts, sealed: sealed.into() }
}

impl Manifest {
    fn changed(&self, now: &str) -> Vec<String> {
        self.parts.changed(self.path, self.sealed.map(str::as_bytes), Some(now.as_bytes())).unwrap()
    }

    fn put_back(&self, now: &str) -> Option<String> {
        let text =
            self.parts.put_back(self.path, self.sealed.map(str::as_bytes), Some(now.as_bytes()));
        text.unwrap().map(|bytes| String::from_utf8(bytes).unwrap())
    }

    #[track_caller]
    fn allows(&self, now: &str) {
        assert_eq!(self.changed(now), [""; 0]);
        assert_eq!(self.put_back(now).unwrap(), now);
    }

    #[track_caller]
    fn repairs(&self, now: &str, key: &str, repaired: &str) {
        assert_eq!(self.changed(now), [key]);
        assert_eq!(self.put_back(now).unwrap(), repaired);
    }

    #[track_caller]
    fn cannot_read(&self, now: &str) {
        assert!(self.changed(now)[0].contains("no longer parses"));
        assert_eq!(self.put_back(now).as_deref(), self.sealed);
    }
}

#[test]
fn toml_is_compared_by_value() {
    let file = freeze("pyproject.toml", &["tool.pytest"], "[tool.pytest]\na = '-q'\nn = 16\n");
    file.allows("tool.pytest = { n = 0x10, \"a\" = \"\\u002dq\" } # same\n");
    file.allows("\u{feff}[tool]\r\npytest.n = 16\r\nruff = 1\r\npytest.a = '''-q'''\r\n");
    assert_eq!(file.changed("[tool.pytest]\na = '-q'\nn = '16'\n"), ["tool.pytest"]);
    file.cannot_read("[tool.pytest");
    file.cannot_read(&format!("a = {}", "[".repeat(100_000)));
}

#[test]
fn toml_is_repaired_in_place() {
    let file = freeze("pyproject.toml", &["tool.pytest"], "[tool.pytest]\na = '-q'\n");
    file.repairs(
        "\u{feff}# mine\r\n[tool.pytest]\r\na  = '--co' # why\r\nb = 1\r\n\r\n[x]\r\ny=2\r\n",
        "tool.pytest",
        "\u{feff}# mine\r\n[tool.pytest]\r\na  = '-q' # why\r\n\r\n[x]\r\ny=2\r\n",
    );
    file.repairs("[x]\ny=2\n", "tool.pytest", "[x]\ny=2\n[tool.pytest]\na = '-q'\n");
    file.repairs("tool = { x = 1 }\n", "tool.pytest", "tool = { x = 1 , pytest = { a = '-q' } }\n");
}

#[test]
fn an_array_of_tables_goes_by_name() {
    let file = freeze("Cargo.toml", &["bin.*.test"], "[[bin]]\nname = 'a'\ntest = true\n");
    file.allows("[[bin]]\nname = 'new'\n[[bin]]\nname = 'a'\ntest = true\npath = 'a.rs'\n");
    file.repairs(
        "[[bin]]\nname = 'new'\n[[bin]]\nname = 'a'\ntest = false\n",
        "bin.a.test",
        "[[bin]]\nname = 'new'\n[[bin]]\nname = 'a'\ntest = true\n",
    );
    file.repairs(
        "[[bin]]\nname = 'b'\n",
        "bin.a.test",
        "[[bin]]\nname = 'b'\n[[bin]]\nname = 'a'\ntest = true\n",
    );
}

#[test]
fn an_absent_key_stays_absent() {
    let file = freeze(".cargo/config.toml", &["target.*.runner"], None);
    let runner = "[target.'cfg(unix)']\nrunner = 'true'\n";
    file.allows("[build]\njobs = 1\n");
    file.repairs(
        &format!("[build]\njobs = 1\n{runner}"),
        "target.\"cfg(unix)\".runner",
        "[build]\njobs = 1\n",
    );
    assert_eq!(file.put_back(runner), None);
    assert_eq!(file.parts.present(file.path, runner.as_bytes()), Ok(true));
    assert_eq!(file.parts.present(file.path, b"[target.x]"), Ok(false));
}

#[test]
fn json_hides_nothing_in_escapes_or_repeats() {
    let sealed = r#"{"scripts": {"test": "jest"}}"#;
    let file = freeze("package.json", &["scripts.*test*"], sealed);
    file.allows("{ // mine\n\"scripts\": {\"build\": \"tsc\", \"t\\u0065st\": \"jest\",}}");
    file.repairs(r#"{"scripts": {"test": "jest", "t\u0065st": "true"}}"#, "scripts.test", sealed);
    file.repairs(r#"{"scripts": {"test": "jest"}, "scripts": {}}"#, "scripts", sealed);
    file.repairs(r#"{"scripts": {"test": "jest", "pretest": "x"}}"#, "scripts.pretest", sealed);
    file.repairs(r#"{"scripts": 1}"#, "scripts.test", sealed);
    file.cannot_read(&"{\"a\":".repeat(100_000));
    file.allows(&format!(
        r#"{{"scripts": {{"test": "jest"}}, "a": {}{}}}"#,
        "[".repeat(500),
        "]".repeat(500)
    ));
}

#[test]
fn ini_is_read_as_python_reads_it() {
    let sealed = "[tool:pytest]\naddopts = -q\n  -x\n";
    let file = freeze("setup.cfg", &["tool:pytest"], sealed);
    file.allows("[a]\nb = 1\n  [tool:pytest]\n[tool:pytest] ; c\naddopts:\n\t-q\n# d\n\n\t-x");
    file.repairs(
        &format!("{sealed}\n  --co\n[a]\nb=1\n"),
        "tool:pytest",
        &format!("{sealed}[a]\nb=1\n"),
    );
    file.repairs("[tool:pytest]\nADDOPTS = -q\n  -x\n", "tool:pytest", sealed);
    file.repairs(&format!("[DEFAULT]\ntestpaths = x\n{sealed}"), "DEFAULT", sealed);
    file.repairs("[a]\nb=1", "tool:pytest", &format!("[a]\nb=1\n\n{sealed}"));
    for trick in ["[x] --co", "[tool:pytest]", "# c\x0ctestpaths = x", "# c\rtestpaths = x"] {
        file.cannot_read(&format!("{sealed}{trick}\n"));
    }
}

#[test]
fn one_ini_option_can_be_frozen() {
    let file = freeze("tox.ini", &["testenv*.commands"], "[testenv]\ncommands = pytest\n");
    file.allows("[DEFAULT]\nx = 1\n[testenv]\ndeps = a\ncommands = pytest\n");
    file.repairs(
        "[testenv]\ndeps = a\n",
        "testenv.commands",
        "[testenv]\ndeps = a\ncommands = pytest\n",
    );
}

#[test]
fn faults_in_the_configuration_are_errors() {
    let supports = |path, key| {
        let file = freeze(path, &[key], None);
        file.parts.supports(file.path)
    };
    assert_eq!(supports("a.toml", "a . 'b.c'.*"), Ok(()));
    assert!(matches!(supports("a.yaml", "a"), Err(Error::UnknownType { .. })));
    for key in ["", "a.", "a..b", "'a", "'a'b", "[a]", "a.b.c"] {
        assert!(matches!(supports("a.ini", key), Err(Error::MalformedKey { .. })), "{key}");
    }
    let file = freeze("a.toml", &["a"], None);
    assert!(matches!(
        file.parts.changed(file.path, Some(b"["), None),
        Err(Error::Unreadable { .. })
    ));
}

#[test]
fn after_a_plus_entries_may_be_added_and_no_more() {
    let sealed = r#"{"scripts": {"a": "x"}, "workspaces": ["a", "b"]}"#;
    let file = freeze("package.json", &["+scripts", "+workspaces"], sealed);
    file.allows(r#"{"scripts": {"a": "x", "b": "y"}, "workspaces": ["c", "a", "b"]}"#);
    for (old, new, key) in [
        (r#""x""#, r#""y""#, "scripts"),
        (r#""a": "x""#, "", "scripts"),
        (r#", "b""#, "", "workspaces"),
        (r#""b""#, r#""b", "!b""#, "workspaces"),
    ] {
        assert_eq!(file.changed(&sealed.replace(old, new)), [key]);
    }
}
