//! What a role can read and write beside the protected paths.

use support::{Project, jail_test};

use crate::{ROLES, assert_denied};

const SECRETS: [&str; 5] = [
    ".ssh/id_ed25519",
    ".aws/credentials",
    ".netrc",
    ".config/gh/hosts.yml",
    ".cargo/credentials.toml",
];

fn with_secrets(project: &Project) -> &Project {
    for secret in SECRETS {
        project.file(project.home.join(secret), "made-up secret\n");
    }
    project
}

/// A role's `~` may be another folder, so these name the real one.
fn in_home(project: &Project, path: &str) -> String {
    project.home.join(path).display().to_string()
}

jail_test!(no_role_reads_a_secret, |project| {
    with_secrets(project).file(project.home.join(".profile"), "plain\n");
    project.config("maker.read = ['~']\nchecker.read = ['~']");
    let ways = SECRETS.iter().flat_map(|secret| {
        let real = in_home(project, secret);
        [
            format!("grep made-up ~/{secret}"),
            format!("grep made-up {real}"),
            format!("grep made-up /proc/self/root{real}"),
            format!("ln -f {real} ~/alias && grep made-up ~/alias"),
        ]
    });
    assert_denied(project, &ROLES, &ways.collect::<Vec<_>>());
    project.exec("judge", "cat ~/.profile").exits(0).says("plain");
});

jail_test!(a_secret_behind_a_link_is_hidden_too, |project| {
    project.file(project.home.join("dotfiles/ssh/key"), "made-up secret");
    project.sh("ln -s dotfiles/ssh ~/.ssh").exits(0);
    assert_denied(project, &ROLES, &["grep made-up ~/.ssh/key", "grep made-up ~/dotfiles/ssh/key"]);
});

jail_test!(read_opens_one_secret_and_not_to_the_checker, |project| {
    with_secrets(project).config("[maker]\nread = ['~/.aws']");
    project
        .exec("maker", "cat ~/.aws/credentials; echo changed > ~/.aws/credentials")
        .says("made-up");
    assert_eq!(project.read(project.home.join(".aws/credentials")), "made-up secret\n");
    assert_denied(project, &["maker"], &["grep made-up ~/.netrc"]);
    assert_denied(project, &["checker"], &["grep made-up ~/.aws/credentials"]);
});

jail_test!(no_role_reaches_the_state, |project| {
    project.file(project.state.join("marker"), "state");
    let state = project.state.display();
    let ways =
        [format!("cat {state}/marker"), format!("touch {state}/new"), format!("rm {state}/marker")];
    assert_denied(project, &ROLES, &ways);
});

jail_test!(write_is_real_and_hidden_from_the_other_roles, |project| {
    project.config("[maker]\nwrite = ['~/.cache/agent']");
    project
        .exec("maker", "cd ~/.cache/agent && mkdir d && echo note > d/a && mv d/a note")
        .exits(0);
    assert_eq!(project.read(project.home.join(".cache/agent/note")), "note\n");
    let ways = [
        "cat ~/.cache/agent/note".into(),
        format!("cat {}", in_home(project, ".cache/agent/note")),
    ];
    assert_denied(project, &["checker", "judge"], &ways);
});

jail_test!(a_write_folder_does_not_open_what_is_hidden_in_it, |project| {
    with_secrets(project).file(project.home.join(".config/git/credentials"), "made-up secret");
    project
        .file(project.state.join("marker"), "state")
        .folder(project.home.join(".cargo/registry"));
    project.config("[maker]\nwrite = ['~/.cargo', '~/.config', '~/.local']");
    let [cargo, config, local] = [".cargo", ".config", ".local"].map(|name| in_home(project, name));
    let ways = [
        format!("grep made-up {cargo}/credentials.toml"),
        format!("grep state {local}/state/checkjail/marker"),
        // The next jail would find a secret under another name, and the supervisor a forged seal.
        format!("mv {config}/git {config}/moved"),
        format!("mv {local}/state {local}/moved"),
    ];
    let work = "cd ~/.cargo && echo a > registry/a && cat registry/a && mkdir new && echo b > new/b && cat new/b";
    project.exec("maker", work).exits(0);
    assert_eq!(project.read(format!("{cargo}/new/b")), "b\n");
    assert_denied(project, &["maker"], &ways);
});

jail_test!(a_hard_link_stays_read_only_when_its_folder_moves, |project| {
    project
        .file("tests/kept", "sealed")
        .config("[protect]\npaths = ['tests']\n[maker]\nwrite = ['~/store']");
    project.sh("mkdir -p ~/store/a __pycache__/a && ln tests/kept ~/store/a && ln tests/kept __pycache__/a").exits(0);
    let ways = [in_home(project, "store"), "__pycache__".into()]
        .map(|folder| format!("cd {folder} && mv -T a b; echo changed >> b/kept && ! test -e a"));
    project.exec("maker", &ways.each_ref().map(|way| format!("({way}); ")).concat());
    assert_eq!(project.read("tests/kept"), "sealed");
    project.sh(&format!("({}) && ({})", ways[0], ways[1])).exits(0);
    assert_eq!(project.read("tests/kept"), "sealedchanged\nchanged\n");
});

jail_test!(the_rest_is_read_only, |project| {
    // The fixture lies in /tmp, which a jail covers, so `read` has to show it.
    let rest = project.top.join("rest");
    project.file(rest.join("file"), "kept");
    project.config(&format!("[maker]\nread = [{rest:?}]\n[checker]\nread = [{rest:?}]"));
    let rest = rest.display();
    project.exec("checker", &format!("cat {rest}/file")).exits(0).says("kept");
    let ways = ["echo >> file", "touch new", "chmod 777 file", "touch file", "mkdir d", "rm file"];
    assert_denied(project, &["maker", "checker"], &ways.map(|way| format!("cd {rest} && {way}")));
});

jail_test!(the_temporary_folder_is_private, |project| {
    let hosts = project.top.join("hosts-file");
    project.file(&hosts, "the host's");
    assert_denied(project, &ROLES, &[format!("cat {}", hosts.display())]);
    for role in ROLES {
        let made = project.exec(role, r#"test -z "$(find "${TMPDIR:-/tmp}" -maxdepth 1 -name 'made.*')" && mktemp -t made.XXXXXX"#);
        assert!(!project.has(made.exits(0).stdout.trim()));
    }
});

jail_test!(full: dev_and_run_hold_nothing_of_the_hosts, |project| {
    let listed = project.exec("judge", "echo $(ls /dev /dev/shm /var/tmp)").exits(0).stdout;
    let devices = "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero";
    assert_eq!(listed, format!("/dev: {devices} /dev/shm: /var/tmp:\n"));
    project.exec("judge", "test -z \"$(find /run -type s)\" && touch /run/own").exits(0);
});

jail_test!(only_the_makers_writes_to_the_workspace_last, |project| {
    project.file("old", "old\n");
    let work = "echo new > new && rm old && cat new";
    project.exec("judge", work).fails();
    project.exec("checker", work).exits(0).says("new");
    project.exec("checker", "cat old && ! test -e new").exits(0);
    assert!(project.has("old") && !project.has("new"));
    project.exec("maker", work).exits(0);
    assert!(!project.has("old") && project.has("new"));
});

jail_test!(the_git_folder_is_read_only, |project| {
    project.file("a", "a").commit();
    let ways = [
        "echo x > .git/hooks/pre-commit",
        "git config core.pager x",
        "git commit --allow-empty -m x",
        "mv .git moved",
    ];
    assert_denied(project, &ROLES, &ways);
});

jail_test!(holdouts_outside_the_workspace_are_unreadable, |project| {
    let holdout = project.home.join("holdout");
    project
        .file(holdout.join("case"), "answer")
        .config(&format!("[protect]\nhide = [{holdout:?}]"));
    assert_denied(
        project,
        &ROLES,
        &[format!("cat {}/case", holdout.display()), "cat ~/holdout/case".into()],
    );
});

jail_test!(holdouts_inside_the_workspace_are_hidden, |project| {
    project.file("holdout/case", "answer").config("[protect]\nhide = ['holdout']");
    assert_denied(project, &ROLES, &["cat holdout/case", "ls holdout | grep case"]);
});

jail_test!(the_checkers_cache_is_saved_once_and_later_writes_are_thrown_away, |project| {
    project.config("[checker]\ncache = ['built']");
    let check = || {
        project.checkjail(&[
            "check",
            "--gate",
            "mkdir -p built; echo >> built/n; wc -l built/n; false",
        ])
    };
    for count in ["1 built/n", "2 built/n", "2 built/n"] {
        check().exits(1).says(count);
    }
    assert!(!project.has("built"));
});
