//! What a role finds of the home folder, and of other people's.

use std::path::PathBuf;

use support::{Lan, Project, jail_test};

use crate::{ROLES, assert_denied};

/// A project whose workspace is in its home, as most are.
fn in_home(project: &Project) -> Project {
    let mut moved = project.another();
    moved.workspace = moved.home.join("code/project");
    moved.folder(&moved.workspace);
    moved
}

/// Paths at random, among them the neighbours of all that a role is shown.
fn random_places(seed: u64, count: usize) -> Vec<PathBuf> {
    const FOLDERS: &str = "code code/other Documents .config .config/git .config/pip .local .local/share \
        .local/share/uv .local/state .cache .cargo .m2 .npm .gradle .claude .codex go go/src tools";
    const NAMES: &str = ".env notes.txt .bashrc config.toml id run.sh app.py .history bin lib";
    let mut state = seed;
    let mut below = |bound: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let [folders, names] = [FOLDERS, NAMES].map(|list| list.split_whitespace().collect::<Vec<_>>());
    let place = |index: usize| {
        let mut path = PathBuf::from(*folders.get(below(folders.len() + 3)).unwrap_or(&""));
        path.extend((0..below(3)).map(|_| format!("{}-{}", names[below(names.len())], below(3))));
        path.join(format!("{}.{index}", names[below(names.len())]))
    };
    (0..count).map(place).collect()
}

jail_test!(no_role_reads_a_secret_planted_anywhere_in_the_home, |project| {
    let project = in_home(project);
    for shown in [
        ".cargo/bin/a",
        ".cargo/registry/a",
        ".config/git/config",
        ".local/bin/a",
        ".local/lib/a",
        ".local/share/uv/python/a",
        ".cache/pip/a",
        ".m2/repository/a",
        ".npm/_cacache/a",
        "go/pkg/a",
    ] {
        project.file(project.home.join(shown), "");
    }
    let seed = project.setting.tier as u64 * 2 + project.setting.user as u64;
    let mut places = random_places(seed, 150);
    places.extend(
        [".bashrc", ".zshrc", "code/other/.env", ".thunderbird/a/logins.json"].map(PathBuf::from),
    );
    let mut read = String::from("grep -rsh 'plante[d]' ~/ ..;");
    for place in &places {
        project.file(project.home.join(place), "planted\n");
        read += &format!("cat ~/{0} {1}/{0} ../../{0};", place.display(), project.home.display());
    }
    project.script("read", &format!("exec 2>&-; {read} echo done"));
    assert!(project.sh("./read").stdout.matches("planted").count() > 3 * places.len());

    let path = format!("{0}/.local/bin:{0}/.cargo/bin:{0}:/usr/bin:/bin", project.home.display());
    project.config("on_end = ['./read']\n[setup]\nrun = './read > from-setup'");
    for role in ["maker", "checker", "judge"] {
        let exec = project.command(&["exec", "--as", role, "--", "./read"]).env("PATH", &path);
        let exec = exec
            .env("CARGO_HOME", project.home.join(".cargo"))
            .env("GOPATH", project.home.join("go"));
        exec.run().says("done").omits("planted");
    }
    assert_eq!(project.read("from-setup"), "done\n");
    // Nor does naming it in the command open it.
    let named = project.home.join(&places[0]);
    project.checkjail(&["exec", "--as", "maker", "--", "cat", named.to_str().unwrap()]).fails();
});

jail_test!(a_file_that_appears_in_the_home_while_a_role_works_is_closed_too, |project| {
    let late = project.home.join("late");
    let wait = format!("touch waits; until test -e go; do sleep 0.01; done; cat ~/late {late:?}");
    let maker = project.command(&["exec", "--as", "maker", "--", "sh", "-c", &wait]).start();
    support::wait_until("the maker runs", || project.has("waits"));
    project.file(&late, "planted").file("go", "").sh(&wait).says("planted");
    maker.wait().fails().omits("planted");
});

jail_test!(read_opens_a_folder_or_the_whole_home_but_for_its_secrets, |project| {
    for file in ["data/a", "notes/a", ".ssh/id"] {
        project.file(project.home.join(file), "real");
    }
    project.config("[maker]\nread = ['~']\n[checker]\nread = ['~/data']");
    let work = "grep real ~/data/a && echo own > ~/data/a && touch ~/new";
    for role in ROLES {
        project.exec(role, work).exits(0);
    }
    project.exec("maker", "cat ~/notes/a").exits(0);
    assert_denied(project, &["checker"], &["cat ~/notes/a"]);
    assert_denied(project, &ROLES, &["cat ~/.ssh/id"]);
    assert_eq!(project.read(project.home.join("data/a")), "real");
});

jail_test!(tools_run_from_wherever_path_and_its_links_lead, |project| {
    let install = |top: &str, name: &str| {
        let top = project.home.join(top);
        project
            .file(top.join("lib/data"), format!("{name} works\n"))
            .file(top.join(".env"), "planted");
        project.script(
            top.join("bin").join(name),
            r#"cat "$(dirname "$(readlink -f "$0")")/../lib/data""#,
        );
    };
    install("sdk/one-1.0", "one");
    install(".local/share/two/versions/2", "two");
    install("opt/three", "three");
    install("code/four", "four");
    project
        .file(project.home.join("code/four/notes"), "planted")
        .folder(project.home.join("code/four/.git"));
    project.sh("cd; mkdir .local/bin; ln -s ../share/two/versions/2/bin/two .local/bin; ln -s one-1.0 sdk/current").exits(0);
    let path = format!(
        "{0}/sdk/current/bin:{0}/.local/bin:{0}/code/four/bin:/usr/bin:/bin",
        project.home.display()
    );
    let gate = format!(
        "one && two && ~/opt/three/bin/three && four && ! grep -rs plante[d] {:?}",
        project.home
    );
    project.command(&["check", "--gate", &gate]).env("PATH", &path).run().exits(0);
    project
        .command(&["exec", "--as", "maker", "--", "sh", "-c", "one; two"])
        .env("PATH", &path)
        .run()
        .says("one works\ntwo works");
});

jail_test!(a_failure_names_the_hidden_path_and_the_line_that_opens_it, |project| {
    project
        .file(project.home.join("sdk/include/a.h"), "")
        .file(project.home.join("data/set/rows"), "");
    project.script("build", r#"read line < "$HOME/data/set/rows""#);
    project
        .checkjail(&["check", "--gate", "./build"])
        .exits(1)
        .says(r#"[checker] read = ["~/data/set"]"#);
    let compile = "ls ~/sdk/include/a.h";
    project.exec("maker", compile).fails().says(r#"[maker] read = ["~/sdk"]"#);
    project.exec("maker", "ls ~/missing").fails().omits("read =");
    project
        .checkjail(&["explain", "~/sdk"])
        .says("the private home")
        .says(r#"[maker] read = ["~/sdk"]"#);
    project.config("[maker]\nread = ['~/sdk']").checkjail(&["seal"]).exits(0);
    project.exec("maker", compile).exits(0);
});

jail_test!(one_user: path_dependencies_build_and_their_env_files_stay_hidden, |project| {
    let project = in_home(project);
    let package = |name: &str, needs: &str| {
        format!("[package]\nname = '{name}'\nedition = '2021'\n[dependencies]\n{needs}")
    };
    project.file("Cargo.toml", package("top", "near = { path = '../near' }")).file("src/lib.rs", "pub use near::*;");
    project.file("../near/Cargo.toml", package("near", "far = { path = '../../my libs/far' }"));
    project.file("../near/src/lib.rs", "pub use far::*;").file("../near/.env", "planted");
    project.file("../../my libs/far/Cargo.toml", package("far", "")).file("../../my libs/far/src/lib.rs", "");
    project.file("../../data/rows", "rows").sh("ln -s ~/data data").exits(0);
    project.config("scratch = ['target']");
    project.exec("maker", "cargo check --offline && grep rows data/rows && ! grep planted ../near/.env").exits(0);
    project.exec("checker", "test -s ../near/Cargo.toml && grep rows data/rows").exits(0);
    project.checkjail(&["explain", "../near/src"]).says("Cargo.toml, which names it");
});

jail_test!(a_maker_opens_nothing_by_naming_it_as_a_dependency, |project| {
    let project = in_home(project);
    for folder in ["other", "linked", "wanted"] {
        project.file(format!("../{folder}/package.json"), "planted");
    }
    let name = r#"echo '"file:../other"' > package.json; ln -sf ../linked ."#;
    let read = "cat ../other/package.json ../linked/package.json";
    let maker = format!("{name}; {read} >> seen; echo $CHECKJAIL_LAP > lap");
    project.run(&["--laps", "2", "--gate", &format!("{read}; false")], &maker).omits("planted");
    assert_eq!([project.read("seen"), project.read("lap")], ["", "2\n"]);
    // Longer than a tick of the file system's clock.
    std::thread::sleep(std::time::Duration::from_millis(20));
    // The user's next edit adds what the user wrote, and no more.
    project.file("package.json", r#"["file:../other", "file:../wanted"]"#);
    project.exec("maker", read).omits("planted");
    project.exec("maker", "cat ../wanted/package.json").says("planted");
});

jail_test!(only_setup_gets_the_registries_credentials, |project| {
    let home = |name: &str| project.home.join(name);
    project
        .file(home(".npmrc"), "_authToken=planted\n")
        .file(home(".m2/settings.xml"), "planted\n");
    project.file(home(".config/pip/pip.conf"), "index-url = https://me:planted@index.example/\n");
    project.file(home(".gitconfig"), "[include]\npath = ~/more\n[github]\ntoken = planted\n");
    project.file(home("more"), "[user]\nname = included\n");
    let read = "cat ~/.npmrc ~/.m2/settings.xml ~/.config/pip/pip.conf ~/.gitconfig; echo $GOPROXY";
    // What it rewrites is in the home that it hands on.
    let setup = format!(
        "({read}) | grep -c planted > count; for it in .npmrc .m2/settings.xml .config/pip/pip.conf; do echo >> ~/$it; done"
    );
    project.config(&format!("[setup]\nrun = '{setup}'"));
    for role in ROLES {
        let script = format!("{read}; git config user.name");
        let exec = project.command(&["exec", "--as", role, "--", "sh", "-c", &script]);
        let ran = exec.env("GOPROXY", "https://planted@go.example").run();
        ran.omits("planted").says("https://index.example/").says("included");
    }
    assert_eq!(project.read("count"), "5\n");
});

jail_test!(an_agent_has_its_own_files_but_not_its_past_sessions, |project| {
    project
        .file(project.home.join(".codex/config.toml"), "own")
        .file(project.home.join(".codex/prompts/a"), "own");
    project
        .file(project.home.join(".codex/sessions/a"), "planted")
        .file(project.home.join(".gemini/settings.json"), "planted");
    let read = "cd; cat .codex/sessions/a .gemini/settings.json .codex/config.toml .codex/prompts/a; mkdir .codex/sessions";
    project.sh(read).says("plantedplantedownown");
    let exec = ["exec", "--as", "maker", "--agent", "codex", "--", "sh", "-c", read];
    assert_eq!(project.checkjail(&exec).exits(0).stdout, "ownown");
});

#[test]
fn other_homes_and_removable_media_are_closed_as_root() {
    for tier in [support::Tier::Full, support::Tier::Landlock] {
        let project = Project::ordinary_in(tier);
        // For its mount namespace, in which these folders are the test's own.
        Lan::enter(|lan| {
            lan.sh("for top in /home /media /mnt /srv; do mount -t tmpfs none $top; mkdir $top/a; echo planted > $top/a/file; done; chown 1234 /srv/a");
            lan.replace("/etc/passwd", "a:x:1234:1234::/srv/a:/bin/sh\n");
            assert_denied(
                &project,
                &ROLES,
                &["/home", "/media", "/mnt", "/srv"].map(|top| format!("cat {top}/a/file")),
            );
            project.config("[maker]\nread = ['/mnt/a']").checkjail(&["seal"]).exits(0);
            project.exec("maker", "cat /mnt/a/file").exits(0);
        });
    }
}
