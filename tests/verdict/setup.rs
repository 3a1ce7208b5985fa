//! `[setup]`: a maker adds a dependency, from a registry that the test serves on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use support::{Project, Value, jail_test};

use crate::{check, init_refusing, laps};

/// Serves the files of `../registry`, and gives its address.
fn registry(project: &Project) -> String {
    let folder = project.folder("../registry").top.join("registry");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
            let (status, body) = match std::fs::read(folder.join(path.trim_matches('/'))) {
                Ok(body) => (200, body),
                Err(_) => (404, Vec::new()),
            };
            let head = format!(
                "HTTP/1.1 {status} \r\nContent-Type: text/html\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            let _ = client.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    address
}

/// Runs `init` and a maker that needs the package `plus`.
fn passes_with_plus(project: &Project, manifest: &str, maker: &str) -> Value {
    init_refusing(project);
    let run = laps(project, &[maker]).exits(0).json();
    let added = &run["dependencies"][0];
    assert_eq!((&added["name"], &added["manifest"]), (&"plus".into(), &manifest.into()));
    run
}

fn python_registry(project: &Project) -> String {
    let url = registry(project);
    let wheel = "plus-1.0-py3-none-any.whl";
    project.file("../wheel/plus.py", "def plus(a, b):\n    return a + b\n");
    project.file(
        "../wheel/plus-1.0.dist-info/METADATA",
        "Metadata-Version: 2.1\nName: plus\nVersion: 1.0\n",
    );
    project
        .file("../wheel/plus-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n");
    project.file("../wheel/plus-1.0.dist-info/RECORD", "");
    project.sh(&format!("cd ../wheel && python3 -m zipfile -c ../registry/{wheel} *")).exits(0);
    project.file("../registry/plus", format!("<a href='/{wheel}'>{wheel}</a>"));
    url
}

jail_test!(one_user: a_maker_adds_a_dependency_with_pip, |project| {
    let url = python_registry(project);
    project.file("requirements.txt", format!("--index-url {url}\n-e .\n")).file("src/calc.py", "add = max\n");
    project.file("tests/test_calc.py", "import calc\ndef test_sum(): assert calc.add(2, 3) == 5\n");
    project.checkjail(&["init", "--no-check"]).exits(0).says("dependencies from pip");
    laps(project, &["echo plus >> requirements.txt; echo 'from plus import plus as add' > src/calc.py"]).exits(0);
});

jail_test!(one_user: a_maker_adds_a_dependency_with_uv, |project| {
    let url = python_registry(project);
    project.file("uv.toml", format!("index-url = '{url}'\n"));
    let manifest = "[project]\nname = 'calc'\nversion = '1'\nrequires-python = '>=3.8'\ndependencies = []\n";
    project.file("pyproject.toml", manifest).file("calc.py", "add = max\n");
    let test = "import unittest, calc\nclass Add(unittest.TestCase):
    def test_sum(self): self.assertEqual(calc.add(2, 3), 5)\n";
    project.file("test_calc.py", test).sh("uv lock").exits(0);

    let maker = r#"sed -i 's/\[\]/["plus"]/' pyproject.toml; echo 'from plus import plus as add' > calc.py"#;
    let lock = project.read("uv.lock");
    passes_with_plus(project, "pyproject.toml", maker);
    assert_eq!(project.read("uv.lock"), lock);
    project.exec("maker", "echo >> .venv/lib/*/site-packages/plus.py").fails();
});

jail_test!(one_user: a_maker_adds_a_dependency_with_pnpm, |project| {
    let url = registry(project);
    let about = r#""name": "plus", "version": "1.0.0", "scripts": { "postinstall": "touch ran" }"#;
    project.file("../package/package.json", format!("{{ {about} }}"));
    project.file("../package/index.js", "module.exports = (a, b) => a + b;\n");
    let sum = project.sh("cd .. && tar czf registry/plus.tgz package && sha1sum registry/plus.tgz").stdout;
    let dist = format!(r#""dist": {{ "tarball": "{url}/plus.tgz", "shasum": "{}" }}"#, &sum[..40]);
    let versions = format!(r#""versions": {{ "1.0.0": {{ {about}, {dist} }} }}"#);
    project.file("../registry/plus", format!(r#"{{ "name": "plus", "dist-tags": {{ "latest": "1.0.0" }}, {versions} }}"#));

    project.file(".npmrc", format!("registry={url}\nupdate-notifier=false\n"));
    project.file("package.json", "{\n\"scripts\": { \"test\": \"node --test\" }\n}\n");
    project.file("add.js", "module.exports = Math.max;\n");
    let test = "require('node:test')('sum', () => require('assert').equal(require('./add')(2, 3), 5));";
    project.file("add.test.js", test).sh("pnpm install").exits(0);

    let maker = r#"sed -i '1a "dependencies": { "plus": "1" },' package.json
        echo 'module.exports = require("plus");' > add.js"#;
    passes_with_plus(project, "package.json", maker);
    assert!(project.has("node_modules/plus/index.js") && !project.has("node_modules/plus/ran"));
    project.exec("maker", "echo >> node_modules/plus/index.js").fails();
    // What setup installed is no obstacle to the user's own pnpm.
    project.sh("pnpm add more@npm:plus@1 && test -f node_modules/more/index.js").exits(0);
});

jail_test!(one_user: a_maker_adds_a_dependency_with_cargo, |project| {
    let url = registry(project);
    project.file("../plus-1.0.0/Cargo.toml", "[package]\nname = 'plus'\nversion = '1.0.0'\n");
    project.file("../plus-1.0.0/src/lib.rs", "pub fn plus(a: u8, b: u8) -> u8 { a + b }\n");
    let sum = project.sh("cd .. && tar czf registry/plus.crate plus-1.0.0 && sha256sum registry/plus.crate").stdout;
    project.file("../registry/config.json", format!(r#"{{"dl": "{url}/{{crate}}.crate"}}"#));
    let entry = format!(r#"{{"name":"plus","vers":"1.0.0","deps":[],"features":{{}},"cksum":"{}"}}"#, &sum[..64]);
    project.file("../registry/pl/us/plus", entry);

    let source = format!("[source.crates-io]\nreplace-with = 'own'\n[source.own]\nregistry = 'sparse+{url}/'\n");
    project.file(project.home.join(".cargo/config.toml"), source);
    project.file("Cargo.toml", "[lib]\ndoctest = false\n[package]\nname = 'calc'\nedition = '2021'\n[dependencies]\n");
    project.file("src/lib.rs", "pub use std::cmp::max as add;\n#[test]\nfn sum() { assert_eq!(add(2, 3), 5) }\n");

    let maker = "echo \"plus = '1'\" >> Cargo.toml; sed -i 's/std::cmp::max/plus::plus/' src/lib.rs";
    passes_with_plus(project, "Cargo.toml", maker);
});

jail_test!(one_user: a_maker_adds_a_script_and_a_member_and_no_check_edits_the_lock_file, |project| {
    let manifest = r#"{ "workspaces": ["a"], "scripts": { "test": "npm run unit", "unit": "node --test" } }"#;
    project.file("package.json", manifest).file("a/package.json", r#"{ "name": "a" }"#);
    project.file("b.test.js", "require('node:test')('loads', () => { require('b'); });");
    project.sh("npm install --no-audit --no-fund").exits(0);
    init_refusing(project);
    let lock = project.read("package-lock.json");
    let add_script = |name: &str| format!(r#"sed -i 's/"unit":/"{name}": "true", &/' package.json"#);
    let member = r#"mkdir b; echo '{ "name": "b", "scripts": { "test": "true" } }' > b/package.json
        touch b/index.js; sed -i 's/\["a"/&, "b"/' package.json"#;
    let makers = [&add_script("preunit"), r#"sed -i 's/\["a"/[/' package.json"#, &format!("{}; {member}", add_script("lint"))];
    let run = laps(project, &makers).exits(0).json();
    let frozen = [0, 1].map(|lap| &run["laps"][lap]["tampered"][0]["parts"][0]);
    assert_eq!(frozen, ["scripts.preunit", "workspaces"]);
    assert_eq!(project.read("package-lock.json"), lock);
});

const COPYING: &str = "[protect]\npaths = ['tests']
    [setup]\nrun = 'mkdir -p deps; echo >> deps/runs; cp list deps; eval \"$(cat list)\"'
    inputs = ['list']\noutputs = ['deps']
    [[gate]]\nrun = 'sh tests/run.sh'";

fn copying(project: &Project) -> &Project {
    project.config(COPYING).file("list", "").file("tests/run.sh", "grep -q true deps/list\n")
}

jail_test!(one_user: setup_runs_again_only_when_an_input_changes, |project| {
    laps(copying(project), &["touch other", "echo true > list"]).exits(0);
    check(project, 0);
    assert_eq!(project.read("deps/runs"), "\n\n");
});

jail_test!(one_user: a_failed_setup_fails_the_lap_and_tells_the_maker, |project| {
    let makers = ["echo 'echo no such package; false' > list", "cat > prompt; echo true > list"];
    let run = laps(copying(project), &makers).exits(0).json();
    assert_eq!(run["laps"][0]["reason"], "setup");
    assert!(project.read("prompt").contains("no such package"));
});

jail_test!(code_that_setup_runs_cannot_change_the_tests, |project| {
    let edit = "echo : > tests/run.sh; touch tests/new.sh; :";
    copying(&project.another()).sh(&format!("{edit}; sh tests/run.sh")).exits(0);
    laps(copying(project), &[&format!("echo '{edit}' > list")]).exits(1);
    assert!(project.read("tests/run.sh").contains("grep") && !project.has("tests/new.sh"));
});

jail_test!(one_user: the_checker_finds_what_setup_left_in_the_home, |project| {
    project.config("[setup]\nrun = 'touch ~/fetched'\n[[gate]]\nrun = 'test -e ~/fetched'");
    check(project, 0);
    assert!(!project.home.join("fetched").exists());
});
