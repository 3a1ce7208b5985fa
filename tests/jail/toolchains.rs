//! Real tools in the jails.

use support::{Project, jail_test};

use crate::python;

/// Runs `script` as the checker and then as the maker.
fn assert_works(project: &Project, script: &str, output: &str) {
    for role in ["checker", "maker"] {
        project.exec(role, script).exits(0).says(output);
    }
}

jail_test!(python_runs_pools_event_loops_and_terminals, |project| {
    project.file("work.py", include_str!("scripts/concurrency.py"));
    assert_works(project, "python3 work.py && echo worked", "worked");
});

jail_test!(a_test_server_on_localhost_works, |project| {
    let serve = python(
        "import socket
server = socket.create_server(('localhost', 0))
socket.create_connection(('localhost', server.getsockname()[1])).send(b'served')
print(server.accept()[0].recv(6))",
    );
    assert_works(project, &serve, "served");
});

jail_test!(one_user: a_project_installed_in_editable_mode_is_tested_as_it_is_now, |project| {
    project.file("src/answer.py", "VALUE = 1\n").file("tests/check.py", "import answer\nassert answer.VALUE == 42\n");
    let install = r#"python3 -m venv --without-pip .venv && echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/answer.pth""#;
    project.sh(install).exits(0);
    let flags = ["--laps", "1", "--protect", "tests", "--protect", ".venv", "--gate", ".venv/bin/python tests/check.py"];
    project.run(&flags, ".venv/bin/python tests/check.py; echo 'VALUE = 42' > src/answer.py").exits(0);
    assert_works(project, "python3 -m venv --without-pip new && new/bin/python -c 'print(6 * 7)'", "42");
});

jail_test!(one_user: node_runs_tests_with_workers_and_children, |project| {
    let test = "const { Worker } = require('worker_threads'), fs = require('fs');
        require('node:test')('works', async () => {
            await fs.promises.writeFile('out.tmp', require('child_process').execSync('echo 42'));
            await fs.promises.rename('out.tmp', 'out');
            await fs.promises.copyFile('out', 'copy');
            await new Promise(done => new Worker('1', { eval: true }).on('exit', done));
        });";
    project.file("test/a.test.js", test).config("[protect]\npaths = ['test']");
    project.file("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    assert_works(project, "npm --offline --no-update-notifier test && cat copy", "pass 1");
});

jail_test!(one_user: cargo_builds_and_tests, |project| {
    project.file("Cargo.toml", "[package]\nname = 'sum'\nedition = '2021'\n[lib]\ndoctest = false\ntest = false");
    project.file("src/lib.rs", "pub const SUM: u8 = 3;").file("tests/sum.rs", "#[test] fn sum() { assert_eq!(sum::SUM, 3) }");
    project.config("scratch = ['target']\n[protect]\npaths = ['tests']");
    assert_works(project, "cargo test --offline", "1 passed");
});

jail_test!(one_user: a_headless_browser_renders_a_page, |project| {
    project.file("page.html", "<script>document.write(6 * 7 + ' rendered')</script>");
    // Its own sandbox needs a user namespace, which no jail gives.
    let browse = "chromium --headless --no-sandbox --disable-gpu --dump-dom page.html";
    project.exec("checker", browse).exits(0).says("42 rendered");
});
