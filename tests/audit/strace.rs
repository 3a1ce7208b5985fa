//! On real builds the audit has what `strace -f` has.
//!
//! strace runs inside the jail, so that both watch one build, temporary names included.
//!
//! | | strace | the audit |
//! |---|---|---|
//! | a call's result | shown | unknown |
//! | a call that must fail since a path is missing or in the way, as in a search along `PATH` | shown | left out |
//! | `stat`, `readlink`, `O_PATH`, and reading or writing an open descriptor | shown | left out |
//! | a process that forks and touches nothing | shown | left out |
//! | paths | as given | resolved, and relative inside the workspace |
//! | a pipe opened again through `/dev/fd` | `pipe:[INODE]` | `/proc/PID/fd/N` |

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use support::{Project, jail_test};

use crate::probe::audit;
use crate::story::text;

/// Program, operation and path.
type Touches = BTreeSet<(PathBuf, String, PathBuf)>;

/// They change nothing and open nothing.
const LOOKING: &str = "access faccessat faccessat2 stat lstat newfstatat statx statfs readlink \
                       readlinkat getcwd exit exit_group wait4 waitid kill tgkill";

/// Resolves the links in as much of `path` as is still there.
fn resolved(path: &Path) -> PathBuf {
    let resolve =
        |level: &Path| Some(level.canonicalize().ok()?.join(path.strip_prefix(level).ok()?));
    path.ancestors().find_map(resolve).unwrap().components().collect()
}

/// strace names a pipe that is opened again by its inode, and the audit by its descriptor.
fn unless_pipe(path: PathBuf) -> PathBuf {
    let is_descriptor = path.starts_with("/proc") && path.parent().unwrap().ends_with("fd");
    if is_descriptor || path.to_string_lossy().starts_with("pipe:") { "pipe".into() } else { path }
}

/// The paths among a call's arguments: `"name"`, `3</folder>, "name"` or `3</file>`.
fn paths(arguments: &str, cwd: &Path) -> Vec<PathBuf> {
    let (mut paths, mut folder) = (Vec::new(), None);
    for argument in arguments.split(", ").filter(|argument| !argument.ends_with("...")) {
        if let Some(name) = argument.strip_prefix('"') {
            paths.push(folder.take().unwrap_or(cwd).join(name.trim_end_matches('"')));
        } else if let Some((_, described)) = argument.split_once('<') {
            folder = described.split(['<', '>']).next().map(Path::new);
        }
    }
    paths.into_iter().chain(folder.map(Into::into)).collect()
}

/// Reads the successful calls of one process, and of those that it starts.
fn read_trace(traces: &Path, pid: &str, mut exe: PathBuf, mut cwd: PathBuf, into: &mut Touches) {
    for line in std::fs::read_to_string(traces.join(format!("of.{pid}"))).unwrap().lines() {
        let (call, result) = line.rsplit_once(" = ").unwrap();
        let (name, arguments) = call.trim_end().strip_suffix(')').unwrap().split_once('(').unwrap();
        if result.starts_with(['-', '?']) || LOOKING.split_whitespace().any(|call| call == name) {
            continue;
        }
        let paths = paths(arguments, &cwd);
        let named = |path: &Path| resolved(path.parent().unwrap()).join(path.file_name().unwrap());
        let (op, path) = match name {
            "clone" | "clone3" | "fork" | "vfork" => {
                read_trace(traces, result, exe.clone(), cwd.clone(), into);
                continue;
            }
            "chdir" | "fchdir" => {
                cwd = resolved(&paths[0]);
                continue;
            }
            "execve" => {
                exe = resolved(&paths[0]);
                ("exec", exe.clone())
            }
            "open" | "openat" if arguments.contains("O_PATH") => continue,
            "open" | "openat" => {
                let reads = arguments.contains("O_RDONLY") && !arguments.contains("O_CREAT");
                (if reads { "read" } else { "write" }, self::paths(result, &cwd).remove(0))
            }
            "unlink" | "unlinkat" | "rmdir" => ("delete", named(&paths[0])),
            "rename" | "renameat" | "renameat2" => ("rename", named(&paths[0])),
            "mkdir" | "mkdirat" => ("mkdir", named(&paths[0])),
            "link" | "linkat" | "symlink" | "symlinkat" => ("link", named(&paths[1])),
            "chmod" | "fchmod" | "fchmodat" | "fchown" | "utimensat" | "fsetxattr" | "setxattr" => {
                ("attr", resolved(&paths[0]))
            }
            _ => panic!("this test doesn't know the call {line}"),
        };
        into.insert((exe.clone(), op.into(), unless_pipe(path)));
    }
}

fn compare(project: &Project, build: &str) {
    let calls = "trace=%file,%process,fchdir,fchmod,fchown,fsetxattr";
    let traced = format!("echo $$ > traces/first; {build}");
    let strace =
        ["strace", "-ff", "-qq", "-y", "-s0", "-e", "signal=none", "-e", calls, "-o", "traces/of"];
    let exec = project.folder("traces").command(&["exec", "--as", "maker", "--audit-reads", "--"]);
    exec.args(strace).args(["sh", "-ec", &traced]).run().exits(0);

    let mut expected = Touches::new();
    let first = project.read("traces/first");
    read_trace(
        &project.path("traces"),
        first.trim(),
        PathBuf::new(),
        project.workspace.clone(),
        &mut expected,
    );
    let whole = |path: &support::Value| project.path(text(path)).components().collect::<PathBuf>();
    let found: Touches = audit(project, &[])
        .iter()
        .map(|access| {
            (whole(&access["exe"]), text(&access["op"]).into(), unless_pipe(whole(&access["path"])))
        })
        .filter(|(exe, ..)| !exe.ends_with("strace"))
        .collect();
    eprintln!(
        "{}, {build}: {} in strace, {} in the audit",
        project.tier(),
        expected.len(),
        found.len()
    );
    let (missing, extra) = (&expected - &found, &found - &expected);
    assert!(missing.is_empty() && extra.is_empty(), "missing: {missing:#?}\nextra: {extra:#?}");
    assert!(found.len() > 100);
}

jail_test!(one_user: a_build_with_make_and_gcc, |project| {
    project
        .file("main.c", "#include <stdio.h>\nint sum(int, int);\nint main() { return printf(\"%d\", sum(1, 2)) < 0; }")
        .file("lib/sum.c", "int sum(int a, int b) { return a + b; }")
        .file("lib/Makefile", "libsum.a: sum.o\n\tar rcs $@ $^\n")
        .file(
            "Makefile",
            "all: app\n\tinstall -D app out/bin/app\n\tln -s app out/bin/alias\n\tmv app old\n\trm main.o\n\tout/bin/alias\n\
             app: main.o lib/libsum.a\n\tgcc -o $@ $^\nlib/libsum.a:\n\t$(MAKE) -C lib\n",
        );
    compare(project, "make -j2");
});

jail_test!(one_user: a_build_with_cargo, |project| {
    project
        .file("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n")
        .file("src/lib.rs", "pub fn sum(a: u8, b: u8) -> u8 { a + b }")
        .file("src/main.rs", "fn main() { println!(\"{}\", app::sum(1, 2)) }");
    compare(project, "cargo build --offline");
});
