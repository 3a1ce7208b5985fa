//! The throw-away home.

use support::jail_test;

use crate::ROLES;

const OPEN_HOME: &str = "maker.read = ['~']\nchecker.read = ['~']\n";

jail_test!(a_role_changes_its_home_and_the_real_one_stays, |project| {
    for name in [".profile", ".config/tool/settings", "gone", "moved"] {
        project.file(project.home.join(name), "real\n");
    }
    project.config(OPEN_HOME);
    let look = || {
        project.sh("cd; find . -path ./.local -prune -o -type f -printf '%p %m %s\n' | sort").stdout
    };
    let before = look();
    let work = "set -e; cd; ! test -e new; echo own >> .profile; echo own >> .config/tool/settings
        chmod 600 .profile; rm gone; mv moved there; (cd .config/tool; touch beside); mkdir -p new/deep .config/other; echo own > new/deep/file
        ! test -e gone; echo $(cat .profile .config/tool/settings there new/deep/file)";
    for role in ROLES {
        assert_eq!(project.exec(role, work).exits(0).stdout, "real own real own real own\n");
        assert_eq!(look(), before, "after the {role}");
    }
});

jail_test!(the_makers_home_lasts_for_a_run_and_never_reaches_the_checker, |project| {
    let maker = "echo $CHECKJAIL_LAP >> ~/.laps; cp ~/.laps seen";
    let gates = [
        "--gate",
        "grep 3 seen",
        "--guard",
        "! test -e ~/.laps && ! test -e ~/.own && touch ~/.own",
    ];
    project.run(&gates, maker).exits(0);
    assert_eq!(project.read("seen"), "1\n2\n3\n");
    assert!(!project.has(project.home.join(".laps")));
    project.exec("maker", "! test -e ~/.laps").exits(0);
});

jail_test!(a_tool_installed_in_the_home_runs, |project| {
    project.script(project.home.join("sdk/bin/tool"), r#"cat "$(dirname "$0")/../share/data""#);
    project.file(project.home.join("sdk/share/data"), "installed");
    for role in ROLES {
        project.exec(role, "~/sdk/bin/tool").exits(0).says("installed");
    }
});

jail_test!(a_dotfile_that_links_into_a_private_folder_resolves, |project| {
    project.file(project.top.join("dotfiles/gitconfig"), "[user]\nname = linked\n");
    project.file(project.top.join("dotfiles/tool/settings"), "settings");
    project.sh("mkdir ~/.config; ln -s ../dotfiles/gitconfig ~/.gitconfig; ln -s ../../dotfiles/tool ~/.config").exits(0);
    project.config(OPEN_HOME);
    for role in ROLES {
        project
            .exec(role, "git config user.name && cat ~/.config/tool/settings")
            .exits(0)
            .says("linked");
    }
});

jail_test!(what_setup_put_in_its_home_reaches_the_other_roles, |project| {
    project.file(project.home.join(".cache/pip/real"), "");
    project.config("[setup]\nrun = 'touch ~/.cache/pip/fetched'");
    for role in ROLES {
        project
            .exec(role, "cd ~/.cache/pip && test -e real -a -e fetched && echo own >> fetched")
            .exits(0);
    }
    project.exec("checker", "test ! -s ~/.cache/pip/fetched").exits(0);
    assert!(!project.has(project.home.join(".cache/pip/fetched")));
});

jail_test!(full: a_secret_that_appears_while_the_seal_is_awaited_is_hidden, |project| {
    project.file("tests/a", "").checkjail(&["seal"]).exits(0);
    let state = project.state.join("workspaces").read_dir().unwrap().next().unwrap().unwrap().path();
    let lock = std::fs::File::open(state.join("seal.lock")).unwrap();
    lock.lock().unwrap();
    let read = "cat ~/.aws/credentials";
    let waiting = project.command(&["exec", "--protect", "tests", "--as", "maker", "--", "sh", "-c", read]).start();
    support::wait_until("it has begun", || state.join("heads").exists());
    project.file(project.home.join(".aws/credentials"), "dummy").sh(read).says("dummy");
    // Longer than a survey of the machine counts as fresh.
    std::thread::sleep(std::time::Duration::from_millis(50));
    lock.unlock().unwrap();
    waiting.wait().fails().omits("dummy");
});
