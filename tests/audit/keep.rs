//! The journal shows damage, holds no secret, and is its owner's alone.

use support::{Project, jail_test, json};

use crate::story::{FIX, FLAIL, Holds, latest_run, story, wrong_answer};

#[test]
fn verify_names_each_kind_of_damage() {
    let project = story("");
    project.run(&[], FIX).exits(0);
    let verify = || project.checkjail(&["--json", "audit", "--verify"]);
    let journal = latest_run(&project).join("journal.jsonl");
    let accesses = latest_run(&project).join("accesses.jsonl");
    let [whole, all] = [&journal, &accesses].map(|file| project.read(file));
    let records = whole.matches(r#","event":"#).count() + all.lines().count();
    for (damage, name) in [
        ("sed -i 3s/checker/maker/ $0", "record 3 was edited"),
        ("sed -i 3d $0", "record 3 was dropped"),
        ("sed -i s/exec/read/ $1", "an access was edited"),
        ("sed -i '$d' $1", "it was cut"),
        ("rm $1", "it was cut"),
        ("echo '[]' >> $1", "something was added"),
        ("sed -i 1d $0", "record 1 was dropped"),
        ("sed -i '$d' $0", "it was cut"),
        ("truncate -s -9 $0", "it was cut"),
        ("truncate -s 0 $0", "it was cut"),
        ("rm $0", "it is missing"),
        ("echo '{}' >> $0", "was edited"),
        ("printf x >> $0", "something was added"),
    ] {
        project.file(&journal, &whole).file(&accesses, &all);
        verify().exits(0).holds(json!({"journal": "intact", "records": records}));
        project.unjailed("sh").args(["-c", damage]).args([&journal, &accesses]).run().exits(0);
        verify().exits(3).says(name).holds(json!({"journal": "broken"}));
    }
}

#[test]
fn the_audit_of_a_damaged_journal_shows_what_comes_before_the_damage_and_fails() {
    let project = story("");
    project.run(&[], FIX).exits(0);
    let journal = latest_run(&project).join("journal.jsonl");
    let whole = project.read(&journal);
    let without_last = &whole[..=whole.trim_end().rfind('\n').unwrap()];
    for damaged in [&whole.replace("passed", "edited"), without_last] {
        project.file(&journal, damaged);
        let audit = project.checkjail(&["audit"]).exits(3).says("broken").omits("killed");
        assert!(audit.stdout.lines().any(|row| row.contains("1  checker")), "{audit}");
    }
}

const SECRET: &str = "sk-Zx81\"q9-hunter2";
const PEM: &str = "first-line-of-a-key\nsecond-line-of-a-key";

/// The files of the runs that hold a part of a secret.
fn leaks(project: &Project) -> String {
    let grep = "cd ~/.local/state/checkjail/workspaces/*/runs && grep -rEo '.{0,60}(hunter2|line-of-a-key)' .";
    project.sh(grep).stdout
}

jail_test!(one_user: passed_variables_reach_the_jail_and_not_the_record, |project| {
    wrong_answer(project, "[maker]\nenv = ['KEY', 'PEM']");
    let maker = r#"echo "$KEY"; printf %.9s "$KEY"; sleep 0.05; echo "${KEY#?????????}"; /bin/echo "--key=$KEY"
        printf '%s\n' "$KEY" "$PEM" > answer; touch "signals/$KEY" "tests/$KEY"
        [ $CHECKJAIL_LAP = 1 ] || printf '{"blocked": "%s"}' "$(echo "$PEM" | head -1)" > $CHECKJAIL_RESULT_FILE"#;
    let run = project.command(&["-v", "run", "--task", SECRET, "--", "sh", "-c", maker, SECRET]);
    run.env("KEY", SECRET).env("PEM", PEM).run().exits(4).says("[masked $KEY]").omits("hunter2");
    assert_eq!(project.read("answer"), format!("{SECRET}\n{PEM}\n"));
    assert_eq!(leaks(project), "");
});

#[test]
fn a_gate_that_goes_by_its_command_gives_no_value_away() {
    let project = story("[checker]\nenv = ['KEY']");
    let gate = format!("TOKEN='{SECRET}' true");
    project.command(&["check", "--gate", &gate]).env("KEY", SECRET).run().exits(1);
    assert_eq!(leaks(&project), "");
}

#[test]
fn a_resumed_run_gets_a_masked_argument_back_from_its_variable() {
    let project = story("[maker]\nenv = ['KEY']");
    let maker = format!("{FLAIL}; printf %s \"$0\" > signals/$CHECKJAIL_LAP");
    project
        .command(&["run", "--laps", "1", "--", "sh", "-c", &maker, SECRET])
        .env("KEY", SECRET)
        .run()
        .exits(1);
    let resume = || project.command(&["run", "--resume", "--laps", "2"]);
    resume().run().exits(2).says("set $KEY");
    resume().env("KEY", SECRET).run().exits(1);
    assert_eq!((project.read("signals/2"), leaks(&project)), (SECRET.into(), String::new()));
}

jail_test!(state_files_are_the_owners_alone_whatever_the_umask, |project| {
    wrong_answer(project, "");
    let script = format!("umask 0; checkjail run -- sh -c 'echo output; {FIX}' && checkjail check");
    project.in_tier("sh").args(["-c", &script]).run().exits(0);
    // A checker's copy keeps the workspace's modes, inside a private folder.
    let open = "cd ~/.local/state; find checkjail -path '*/copy-0/in/*' -prune -o ! -type l -perm /077 -print";
    assert_eq!(project.sh(open).exits(0).stdout, "");
});
