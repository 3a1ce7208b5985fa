//! Ordinary jobs with real tools, which must work in both tiers with default settings.

use support::{Project, jail_test, tools};

/// A name, and a script that exits 0 if the job was done. Each starts in a new, empty folder.
#[rustfmt::skip]
const JOBS: &[(&str, &str)] = &[
    ("call a server on localhost", r#"python3 -c '
import http.server, threading, urllib.request
server = http.server.HTTPServer(("localhost", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
urllib.request.urlopen(f"http://localhost:{server.server_port}/")'"#),
    ("call a Node server with curl", r#"node -e '
const server = require("http").createServer((_, it) => it.end("hi")).listen(0, "127.0.0.1", () =>
    require("child_process").exec(`curl -s 127.0.0.1:${server.address().port}`, (_, out) => process.exit(out == "hi" ? 0 : 1)))'"#),
    ("exchange datagrams on localhost", r#"python3 -c '
import socket as s
a, b = s.socket(type=s.SOCK_DGRAM), s.socket(type=s.SOCK_DGRAM)
a.bind(("127.0.0.1", 0)); a.settimeout(30); b.sendto(b"x", a.getsockname()); assert a.recv(1) == b"x"'"#),
    ("write a script in /tmp, and run it", r#"t=$(mktemp /tmp/job.XXXXXX); printf '#!/bin/sh\necho ran\n' > $t; chmod +x $t; test $($t) = ran; rm $t"#),
    ("compile and run in /tmp", r#"d=$(mktemp -d /tmp/job.XXXXXX); cd $d; echo 'int main(){}' | gcc -xc -; ./a.out; test $(pwd -P) = $d; rm -r $d"#),
    ("use /var/tmp", "t=$(mktemp /var/tmp/job.XXXXXX); echo a > $t; grep a $t; rm $t"),
    ("move a file from /tmp into the workspace", "t=$(mktemp /tmp/job.XXXXXX); echo a > $t; mv $t here; grep a here"),
    ("make a temporary file in the JVM", r#"echo 'class A { public static void main(String[] a) throws Exception { java.nio.file.Files.delete(java.nio.file.Files.createTempFile("a", "b")); } }' > A.java; java -XX:TieredStopAtLevel=1 A.java"#),
    ("start tmux", "s=$(mktemp -u /tmp/job.XXXXXX); tmux -S $s new -d 'exec sleep 60'; tmux -S $s ls; tmux -S $s kill-server; rm -f $s"),
    ("write an existing SQLite file in the home", r#"python3 -c '
import os, sqlite3
db = sqlite3.connect(os.path.realpath(os.path.expanduser("~/.cache/pre-commit/db.db")))
db.execute("pragma journal_mode=wal"); db.execute("insert into t values (1)"); db.commit()'"#),
    ("lock beside a file's real path in the home", "f=$(realpath ~/.cache/pre-commit/db.db); mkdir $f.lock; rmdir $f.lock"),
    ("rename a folder of the home", "python3 -c 'import os; os.chdir(os.path.expanduser(\"~/.cache/pre-commit\")); os.rename(\"repo\", \"b\"); os.rename(\"b\", \"repo\")'"),
    ("change git's settings", "git config --global job.done yes; test $(git config job.done) = yes"),
    ("install a program in the home", r#"mkdir -p ~/.local/bin; cp /bin/true ~/.local/bin/job; ~/.local/bin/job"#),
    ("bind a unix socket under pytest's tmp_path", r#"cat > test_it.py <<END
import socket
def test_it(tmp_path):
    a, b = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    a.bind(str(tmp_path / "s")); a.listen(); b.connect(str(tmp_path / "s"))
END
python3 -m pytest -q --basetemp="$(mktemp -d)""#),
    ("run pytest-xdist with pytest-rerunfailures", "echo 'def test_it(): pass' > test_it.py; PYTHONPATH=PLUGINS python3 -m pytest -q -n 1 --reruns 1 --basetemp=\"$(mktemp -d)\""),
    ("write /dev/stderr on a new terminal", r#"python3 -c 'import pty, sys; sys.exit(pty.spawn(["sh", "-c", "echo x > /dev/stderr"]) != 0)' < /dev/null"#),
    ("write /dev/stdout into a log", "sh -c 'echo x >> /dev/stdout' > log; grep x log"),
    ("name the process", "printf job > /proc/self/comm; grep job /proc/$$/comm"),
    ("see the project's own path", r#"test "$(cd ..; pwd -P)" = WORKSPACE"#),
    ("go up two folders and back", r#"test -f "../../$(basename WORKSPACE)/old/file""#),
    ("make a git repository", "cd $(mktemp -d); git init -q .; touch a; git add a; git -c user.name=a -c user.email=a@example.com commit -qm a; test $(git rev-list --count HEAD) = 1"),
    ("clone the project", "cd $(mktemp -d); git clone -q WORKSPACE copy; test -f copy/old/file"),
    ("share memory between processes", "python3 -c 'from multiprocessing import shared_memory as m; a = m.SharedMemory(create=True, size=8); m.SharedMemory(a.name).close(); a.close(); a.unlink()'"),
    ("run a pool of processes", "python3 -c 'import multiprocessing as m; assert m.Pool(2).map(abs, [-1]) == [1]'"),
    ("move a folder that was there before", r#"python3 -c 'import os; os.rename("../old", "../new"); os.rename("../new", "../old")'"#),
    ("edit a file in place", "echo a > f; sed -i s/a/b/ f; perl -pi -e s/b/c/ f; grep c f"),
    ("pack and unpack an archive", "mkdir a b; touch -d 2001-01-01 a/f; ln -s f a/l; tar czf t a; tar xzf t -C b; test -L b/a/l; test ! b/a/f -nt a/f"),
    ("copy with every attribute", "touch a; chmod 751 a; cp -a a b; test $(stat -c %a b) = 751"),
    ("link a file", "echo a > a; ln a b; echo b >> b; grep b a"),
    ("talk through a FIFO", "mkfifo p; echo a > p & grep a p; wait"),
    ("take a file lock", "flock f sh -c '! flock -n f true'"),
    ("substitute a process", "bash -c 'diff <(echo a) <(echo a)'"),
    ("apply a patch", "echo a > a; echo b > b; git diff --no-index a b > p || true; patch a p; cmp a b"),
    ("build with make, in parallel", r#"echo 'int main(){}' | tee a.c > b.c; printf 'all: a b\n' > Makefile; make -j2; ./a; ./b"#),
    ("load a library that was just built", r#"echo 'int f(){return 7;}' | gcc -shared -fPIC -xc - -o l.so; python3 -c 'import ctypes; assert ctypes.CDLL("./l.so").f() == 7'"#),
    ("compile Rust", "echo 'fn main() {}' > a.rs; rustc a.rs; ./a"),
    ("format Go", "echo 'package  a' > a.go; gofmt -w a.go; grep -x 'package a' a.go"),
    ("make a virtual environment", "python3 -m venv --without-pip v; v/bin/python -c 'import sys; assert sys.prefix != sys.base_prefix'"),
    ("install a local npm package", r#"mkdir l; echo '{"name":"l","version":"1.0.0"}' > l/package.json; echo {} > package.json; npm i --offline --no-audit --no-update-notifier ./l; test -f node_modules/l/package.json"#),
    ("watch a file", r#"touch f; node -e 'const fs = require("fs"); fs.watch("f", () => process.exit(0)); fs.writeFileSync("f", "a"); setTimeout(() => process.exit(1), 30000)'"#),
    ("end a child on a timer", "timeout 0.05 sleep 60 || test $? = 124"),
    ("make a key", "openssl genpkey -algorithm ed25519 -out key; openssl pkey -in key -pubout"),
    ("map a file into memory", r#"python3 -c 'import mmap; f = open("f", "w+b"); f.truncate(8); mmap.mmap(f.fileno(), 8)[0] = 65'; grep -a A f"#),
];

/// One script for all the jobs, which prints the name and output of each that fails.
fn prepare(project: &Project) -> &Project {
    project.file("old/file", "").commit().folder(project.home.join(".cache/pre-commit/repo"));
    let create = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('create table t (a)')";
    project.sh(&format!("python3 -c \"{create}\" ~/.cache/pre-commit/db.db")).exits(0);
    let (workspace, plugins) = (project.path("."), tools::folder().join("pytest-plugins"));
    let mut all = String::new();
    for (index, (name, script)) in JOBS.iter().enumerate() {
        let script = script
            .replace("WORKSPACE", workspace.canonicalize().unwrap().to_str().unwrap())
            .replace("PLUGINS", plugins.to_str().unwrap());
        project.file(format!("jobs/{index}"), script);
        all += &format!(
            "said=$(exec 2>&1; mkdir {index} && cd {index} && sh -e ../jobs/{index}) || echo \"{name}: $said\"\n"
        );
    }
    project.file("jobs/all", all + "echo done\n")
}

jail_test!(every_job_works_as_it_does_outside, |project| {
    let bare = project.another();
    assert_eq!(
        prepare(&bare).sh("mkdir ~/tmp; TMPDIR=~/tmp sh jobs/all").stdout,
        "done\n",
        "outside a jail"
    );
    prepare(project);
    for role in ["checker", "maker"] {
        assert_eq!(project.exec(role, "sh jobs/all").stdout, "done\n", "as the {role}");
    }
});

jail_test!(a_long_tmpdir_of_the_users_breaks_no_socket, |project| {
    let long = project.top.join("t".repeat(150));
    let bind = "python3 -c 'import socket, tempfile; socket.socket(socket.AF_UNIX).bind(tempfile.mkdtemp() + \"/s\")'";
    project.folder(&long).sh(&format!("TMPDIR=.. {bind}")).exits(0);
    for role in ["checker", "maker"] {
        let exec = project.command(&["exec", "--as", role, "--", "sh", "-c", bind]);
        exec.env("TMPDIR", &long).run().exits(0);
    }
});
