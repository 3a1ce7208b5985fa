//! `run --race`, and `pick`.

use support::{Project, Ran, Running, Signal, Value, jail_test, json, wait_until};

use crate::story::{FIX, Holds, lives, mark, state, text, wrong_answer};

/// The story's project, with a folder outside it, `$MEET`, through which makers and the test signal.
fn track<'a>(project: &'a Project, more: &str) -> &'a Project {
    let meet = project.top.join("meet");
    let maker = format!("[maker]\nwrite = [{meet:?}]\nset_env = {{ MEET = {meet:?} }}\n");
    wrong_answer(project.folder(&meet), &format!("{more}\n{maker}"));
    project
}

/// A maker that does the first of `scripts` in attempt 1, and so on. `reach X` signals, `await X` waits.
fn makers(scripts: &[&str]) -> String {
    let cases: String = (1..).zip(scripts).map(|(n, it)| format!("{n}) {it};; ")).collect();
    format!(
        "reach() {{ touch \"$MEET/$1\"; }}; await() {{ until [ -e \"$MEET/$1\" ]; do sleep 0.02; done; }}; \
         case $CHECKJAIL_ATTEMPT in {cases}esac"
    )
}

fn start(project: &Project, flags: &[&str], scripts: &[&str]) -> Running {
    let command = project.command(&["--json", "run", "--race", &scripts.len().to_string()]);
    command.args(flags).args(["--", "sh", "-c", &makers(scripts)]).start()
}

fn race(project: &Project, flags: &[&str], scripts: &[&str]) -> Ran {
    start(project, flags, scripts).wait()
}

fn reached(project: &Project, signal: &str) {
    wait_until(signal, || project.top.join("meet").join(signal).exists());
}

fn signal(project: &Project, signal: &str) {
    project.file(project.top.join("meet").join(signal), "");
}

fn outcomes(outcomes: &[&str]) -> Value {
    json!({"attempts": outcomes.iter().map(|it| json!({"outcome": it})).collect::<Vec<_>>()})
}

jail_test!(the_first_pass_wins_and_stops_the_rest, |project| {
    track(project, "").file("notes", "mine\n").commit();
    let stays = format!("echo one > only-1; reach one; sh -c 'sleep 600' {}", mark(project));
    // Each has the project at its real path, with its repository, and none of the other's files.
    let wins = format!(
        "set -e; await one; test \"$PWD\" = {:?}; test ! -e only-1; ! echo x > tests/answer.sh; \
         {FIX}; rm notes; git status --short | grep -qx ' M answer'",
        project.workspace
    );
    let run = race(project, &["--laps", "1"], &[&stays, &wins]).exits(0);
    run.holds(outcomes(&["interrupted", "passed"]));
    let run = run.holds(json!({"outcome": "passed", "evidence": "red_to_green"}));
    assert_eq!(run["picked"], format!("{}.2", text(&run["run"])));
    assert_eq!(project.sh("git status --short").stdout, " M answer\n D notes\n");
    assert!(!lives(&mark(project)));
    assert_eq!(state(project).join("attempts").read_dir().unwrap().count(), 0);

    project.checkjail(&["verify"]).exits(0);
    project.checkjail(&["diff", "1"]).exits(0).says("+one").omits("+right");
    project.checkjail(&["undo"]).exits(0);
    assert_eq!(project.sh("git status --short").stdout, "");
});

jail_test!(an_attempt_can_read_no_holdout_and_no_other_copy, |project| {
    let more = "[[gate]]\nname = 'unseen'\nkind = 'holdout'\nrun = 'sh held/test.sh'";
    track(project, more).file("held/test.sh", "grep -qx right answer # secret\n");
    let config = project.read("checkjail.toml").replace("[protect]", "[protect]\nhide = ['held']");
    let copies =
        "$(find $STATE -path '*/attempts/*' -type f \\( -name test.sh -o -name answer \\))";
    let reads = "set -e; reach one; await listed; \
         if cat held/test.sh $(cat $MEET/listed) | grep secret; then exit; fi; \
         if cat $(grep -F .2/files $MEET/listed) | grep wrong; then exit; fi; \
         mkdir new; printf '#!/bin/sh\\necho right' > new/say; chmod +x new/say; cd new; ./say > ../answer; cat say";
    let running = start(project.config(&config), &["--laps", "1"], &[reads, "await never"]);
    reached(project, "one");
    let list = format!(
        "STATE={:?}; echo {copies} | tr ' ' '\\n' > ../meet/l; cat $(cat ../meet/l)",
        project.state
    );
    project
        .sh(&format!("{list}; mv ../meet/l ../meet/listed"))
        .exits(0)
        .says("secret")
        .says("wrong");
    running.wait().exits(0).holds(json!({"holdout": "confirmed"}));
});

#[test]
fn with_no_pass_the_workspace_is_untouched_and_any_attempt_can_be_picked() {
    let project = &Project::ordinary();
    track(project, "").commit();
    let scripts = ["echo one > answer; mkdir d; echo 1 > d/f", "echo two > answer"];
    let run = race(project, &["--laps", "1", "--jobs", "1"], &scripts).exits(1);
    let run = run.holds(outcomes(&["halted", "halted"])).holds(json!({"picked": null}));
    assert_eq!(project.sh("git status --short").stdout, "");
    let id = text(&run["run"]);
    project.checkjail(&["--json", "runs"]).holds(json!({"runs": [
        {"run": id, "race": null, "outcome": "halted"},
        {"race": id, "diff": {"files": 2, "added": 2, "removed": 1}},
        {"race": id, "diff": {"files": 1, "added": 1, "removed": 1}},
    ]}));
    project.checkjail(&["undo", "1"]).exits(2).says("checkjail pick");
    project.checkjail(&["accept"]).exits(2).says("had no winner");
    project.checkjail(&["pick", id]).exits(2).says("is no attempt");

    project.checkjail(&["pick", "1"]).exits(0).says("it never passed");
    assert_eq!((project.read("answer"), project.read("d/f")), ("one\n".into(), "1\n".into()));
    project.checkjail(&["check"]).exits(1);
    project.checkjail(&["pick", &format!("{id}.2")]).exits(0);
    assert_eq!(project.read("answer"), "two\n");
    assert!(!project.has("d"));

    // The first attempt's work is now nowhere else.
    project.run(&[], FIX).exits(0);
    let pruned = project.checkjail(&["runs", "--prune"]).exits(0).says("never picked is kept");
    pruned.says(&format!("{id}.1"));
    assert_eq!(project.read(state(project).join(format!("kept/{id}.1/d/f"))), "1\n");
    assert_eq!(state(project).join("attempts").read_dir().unwrap().count(), 0);
}

#[test]
fn a_persons_edits_meanwhile_are_never_lost() {
    let project = &Project::ordinary();
    let late = "test ! -e notes && echo right > answer";
    let running =
        start(track(project, ""), &["--jobs", "1", "--laps", "1"], &["reach one; await go", late]);
    reached(project, "one");
    signal(project.file("notes", "mine\n").file("answer", "my own\n"), "go");
    running.wait().exits(2).says("you have edited answer").holds(outcomes(&["halted", "passed"]));
    assert_eq!(project.read("answer"), "my own\n");

    project.checkjail(&["pick", "2"]).exits(2).says("nothing was applied");
    project.checkjail(&["pick", "--force", "2"]).exits(0).says("passed with attempt 2");
    assert_eq!(
        (project.read("answer"), project.read("notes")),
        ("right\n".into(), "mine\n".into())
    );
    project.checkjail(&["verify"]).exits(0);
    project.checkjail(&["undo"]).exits(0);
    assert_eq!(project.read("answer"), "my own\n");
}

#[test]
fn a_winner_that_fails_beside_a_persons_edit_gets_no_receipt() {
    let project = &Project::ordinary();
    let guard = "[[gate]]\nname = 'tidy'\nkind = 'guard'\nrun = 'test ! -e litter'";
    let running = start(track(project, guard), &[], &[&format!("reach one; await go; {FIX}")]);
    reached(project, "one");
    signal(project.file("litter", ""), "go");
    running.wait().exits(4).holds(json!({"outcome": "escalated", "receipt": null}));
    project.checkjail(&["verify"]).exits(2);
}

#[test]
fn a_race_that_is_interrupted_or_killed_resumes_with_each_attempts_work() {
    for (how, status) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let project = &Project::ordinary();
        let begins = |n: u32| {
            let wait = format!("sh -c 'sleep 600' {}", mark(project));
            format!("if [ -e begun-{n} ]; then {FIX}; else touch begun-{n}; reach {n}; {wait}; fi")
        };
        let mut running = start(track(project, ""), &["--race-all"], &[&begins(1), &begins(2)]);
        ["1", "2"].iter().for_each(|n| reached(project, n));
        running.signal(how);
        let ran = running.wait();
        status.map(|status| ran.exits(status));
        wait_until("its makers are gone", || !lives(&mark(project)));
        assert!(!project.has("begun-1") && !project.has("begun-2"));

        let resumed = project.checkjail(&["--json", "run", "--resume"]).exits(0);
        resumed.holds(outcomes(&["passed", "passed"]));
        assert_ne!(project.has("begun-1"), project.has("begun-2"));
        project.checkjail(&["verify"]).exits(0);
        project.checkjail(&["audit", "--verify", "1"]).exits(0);
    }
}

#[test]
fn what_a_killed_maker_did_to_a_frozen_key_never_reaches_the_workspace() {
    for then in [&["run", "--resume"][..], &["pick", "1"]] {
        let project = &Project::ordinary();
        track(project, "").file("wants.toml", "answer = 'right'\n");
        let keys = "[protect]\nkeys = { 'wants.toml' = ['answer'] }";
        project.config(&project.read("checkjail.toml").replace("[protect]", keys));
        let wait = format!("reach one; sh -c 'sleep 600' {}", mark(project));
        let maker = format!(
            "if [ -e begun ]; then {FIX}; else echo one > begun; echo 'answer = 1' > wants.toml; {wait}; fi"
        );
        let mut running = start(project, &[], &[&maker]);
        reached(project, "one");
        running.signal(Signal::KILL);
        running.wait();
        wait_until("its maker is gone", || !lives(&mark(project)));
        if then[0] == "pick" {
            project.checkjail(&["diff", "1"]).exits(0).says("+one").omits("wants.toml");
        }
        project.checkjail(then).exits(0);
        assert_eq!(
            (project.read("begun"), project.read("wants.toml")),
            ("one\n".into(), "answer = 'right'\n".into())
        );
    }
}

#[test]
fn an_edit_of_a_persons_stays_though_a_loser_made_it_too() {
    let project = &Project::ordinary();
    track(project, "").file("notes", "").file("code", "old\n");
    let edits = "rm notes; echo new > code";
    let running = start(
        project,
        &[],
        &[&format!("await go; {FIX}"), &format!("{edits}; reach two; await never")],
    );
    reached(project, "two");
    project.sh(edits).exits(0);
    signal(project, "go");
    running.wait().exits(0);
    project.checkjail(&["pick", "1"]).exits(0);
    assert_eq!((project.has("notes"), project.read("code")), (false, "new\n".into()));
    project.checkjail(&["report", "3"]).exits(2).says("no run is called");
}

#[test]
fn a_race_that_is_stopped_as_it_checks_its_winner_still_commits_when_resumed() {
    let project = &Project::ordinary();
    let guard = "[[gate]]\nname = 'slow'\nkind = 'guard'\nrun = 'test ! -e hold || sleep 600'";
    track(project, guard).commit();
    let mut running = start(project, &["--commit"], &[&format!("reach one; await go; {FIX}")]);
    reached(project, "one");
    signal(project.file("hold", ""), "go");
    wait_until("the winner is applied", || project.sh("cat answer").stdout == "right\n");
    running.signal(Signal::TERM);
    running.wait().exits(130);
    project.sh("rm hold").exits(0);
    project.checkjail(&["run", "--resume"]).exits(0);
    assert_eq!(project.sh("git status --short; git show --format= --name-only").stdout, "answer\n");
    project.checkjail(&["diff"]).says("+right");
}

#[test]
fn no_attempt_is_resumed_on_tests_that_have_changed_since() {
    let project = &Project::ordinary();
    let renames = "mv notes moved";
    race(track(project, "").file("notes", "mine"), &["--laps", "1"], &[renames]).exits(1);
    let resume = || project.checkjail(&["run", "--resume", "--laps", "2"]).omits("lap 2");
    project.file("tests/answer.sh", "false\n");
    resume().exits(3);
    project.checkjail(&["seal"]).exits(0);
    resume().exits(2).says("start a new race");
    project.run(&["--laps", "1"], "true").exits(1);
    project.checkjail(&["runs", "--prune"]).exits(0).says("never picked is kept");
}

#[test]
fn the_limits_cover_all_attempts_together() {
    let project = &Project::ordinary();
    let spends =
        r#"echo $CHECKJAIL_LAP > answer; echo '{"cost_usd": 1}' > "$CHECKJAIL_RESULT_FILE""#;
    let flags = ["--jobs", "1", "--laps", "2", "--cost", "2.5"];
    race(track(project, ""), &flags, &[spends; 3]).exits(1).says("cost limit of $2.50").holds(
        json!({
            "cost": {"usd": 3.0}, "attempts": [{"laps": 2}, {"laps": 1}, {"laps": 0}],
        }),
    );
    let run = race(project, &["--jobs", "1", "--time", "300ms"], &["sleep 600", FIX]).exits(1);
    run.says("time limit").holds(json!({"attempts": [{}, {"laps": 0, "outcome": "halted"}]}));
}

#[test]
fn a_pass_that_the_holdouts_confirm_beats_an_earlier_one() {
    let project = &Project::ordinary();
    track(project, "[[gate]]\nname = 'unseen'\nkind = 'holdout'\nrun = 'test -e thorough'");
    let run = race(project, &["--jobs", "1"], &[FIX, &format!("{FIX}; touch thorough")]).exits(0);
    run.holds(json!({"holdout": "confirmed", "attempts": [{"holdout": "unconfirmed"}, {}]}));
}

#[test]
fn several_agents_make_a_race_under_one_seal() {
    let project = &Project::ordinary();
    wrong_answer(project, "");
    for (name, work) in
        [("first", "echo $1 > answer"), ("second", "! touch first.json && echo $1 > answer")]
    {
        let preset = format!(
            "program = 'sh'\nprotect = ['{name}.json']\n[args]\nalways = ['-c', '{work}']\nmodel = '--model'\n"
        );
        project.file(project.home.join(format!(".config/checkjail/agents/{name}.toml")), preset);
    }
    let run =
        ["--json", "run", "--laps", "1", "--jobs", "1", "--agent", "first", "--agent", "second"];
    project.command(&run).args(["--race", "1"]).run().exits(2).says("leaves no attempt");
    project.command(&run).args(["--model", "guess", "--model", "right"]).run().exits(0).holds(
        json!({"attempts": [{"maker": "first (guess)"}, {"maker": "second (right)", "outcome": "passed"}]}),
    );
    project.run(&["--jobs", "2"], FIX).exits(2).says("go with a race");
}

jail_test!(one_user: attempts_are_tried_on_each_others_drafted_tests, |project| {
    let config = "task = 'Add half.'\n[protect]\npaths = ['tests']\nedits = 'draft'\n\
         [[gate]]\nname = 'tests'\nrun = 'sh tests/all.sh'\nreport = 'tap'\n";
    let runner = "echo \"1..$(ls tests/*.t | wc -l)\"; n=0; status=0\nfor t in tests/*.t; do n=$((n + 1)); \
         if sh $t; then echo \"ok $n - $t\"; else echo \"not ok $n - $t\"; status=1; fi; done; exit $status\n";
    project.config(config).file("tests/all.sh", runner).file("tests/old.t", "true\n").commit();
    let reads = |n: u32, half: u32| {
        format!("echo 'echo {half}' > half; echo '[ \"$(sh half 5)\" = {half} ]' > tests/half{n}.t")
    };
    let scripts = [reads(1, 2), reads(2, 2), reads(3, 3)];
    let flags = ["--race-all", "--jobs", "1", "--laps", "1", "--commit"];
    let run = race(project, &flags, &scripts.each_ref().map(String::as_str)).exits(0);
    let run = run.holds(json!({"evidence": "own_tests"}));
    let cells = run["cross_checks"].as_array().unwrap().iter();
    let failed = cells.filter(|cell| cell["added"] == 1 && cell["failed"] != json!([]));
    let failed: Vec<String> = failed.map(|cell| format!("{}/{}", cell["code"], cell["tests"])).collect();
    assert_eq!(failed, ["3/1", "3/2", "1/3", "2/3"]);
    project.checkjail(&["report"]).says("the code of 3 fails the tests of 1: tests/half1.t");
    assert_eq!(project.sh("git status --short; git show --format= --name-only").stdout, "half\ntests/half1.t\n");

    // The winner's test goes with its code, and the other's is sealed in its place.
    project.checkjail(&["pick", "3"]).exits(0);
    assert!(!project.has("tests/half1.t"));
    project.checkjail(&["verify"]).exits(0);
    project.checkjail(&["check"]).exits(0);
    project.file("tests/half3.t", "true\n").checkjail(&["check"]).exits(3);

    // A person's test stays, though it is the very one that another attempt wrote.
    project.checkjail(&["seal", "--restore"]).exits(0);
    project.sh(&scripts[1].replace("> half;", "> /dev/null;")).exits(0);
    project.checkjail(&["seal"]).exits(0);
    project.checkjail(&["pick", "3"]).exits(4).says("not in the workspace");
});

#[test]
fn an_attempt_that_needs_a_review_is_picked_and_then_accepted() {
    let project = &Project::ordinary();
    track(project, "").file("answer", "right\n").commit();
    let redefines = "echo new > answer; sed -i s/right/new/ tests/answer.sh";
    let run = race(project, &["--edits", "draft", "--laps", "1"], &["echo x > answer", redefines]);
    run.exits(4).holds(outcomes(&["halted", "review"]));
    assert_eq!(project.sh("git status --short").stdout, "");
    project.checkjail(&["pick", "2"]).exits(4).says("checkjail accept");
    assert_eq!(project.sh("git status --short").stdout, " M answer\n");
    project.checkjail(&["accept"]).exits(0);
    assert!(project.read("tests/answer.sh").contains("-qx new"));
    project.checkjail(&["verify"]).exits(0);
}

jail_test!(one_user: attempts_share_what_setup_installed_before_the_race, |project| {
    let setup = "[setup]\ninputs = ['wants']\n\
         run = 'mkdir -p ~/.cache; cat wants >> ~/.cache/fetched; mkdir -p lib; cp ~/.cache/fetched lib/'";
    let more = format!("[[gate]]\nname = 'lib'\nkind = 'guard'\nrun = 'grep old lib/fetched ~/.cache/fetched'\n{setup}");
    track(project, &more).file("wants", "old\n");
    let adds = format!("grep old ~/.cache/fetched && echo new > wants && {FIX}");
    race(project, &["--laps", "1"], &[&adds]).exits(0);
    assert_eq!(project.read("lib/fetched"), "old\nnew\n");
});

#[test]
fn runs_of_a_worktree_are_listed_and_shown_from_any_checkout() {
    let project = &Project::ordinary();
    wrong_answer(project, "");
    let run = project.commit().run(&["--worktree"], FIX).exits(0).json();
    let id = text(&run["run"]);
    project.checkjail(&["--json", "runs"]).holds(json!({"runs": [
        {"run": id, "outcome": "passed", "workspace": run["workspace"], "diff": {"files": 1}},
    ]}));
    project.checkjail(&["diff", id]).exits(0).says("+right");
    project.checkjail(&["report", id]).exits(0).says("passed after 1 lap");

    let own = project.run(&[], FIX).exits(0).json();
    project.checkjail(&["-C", text(&run["workspace"]), "runs"]).says(id).says(text(&own["run"]));
}
