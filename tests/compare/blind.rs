//! What makers, examiners and the scorer can reach.

use support::{Project, Server, jail_test, json};

use crate::experiment::Experiment;

jail_test!(no_maker_or_examiner_reads_the_experiment, |project| {
    let experiment = Experiment::new(project, &["a"]);
    let home = &project.home;
    project.file(home.join("notes"), "MARK-home");
    project.file(experiment.folder.join("answers"), "MARK-answers");
    project.file(home.join("elsewhere/checkjail.toml"), "# MARK-task");
    project.file(home.join(".git/HEAD"), "MARK-history");
    project.script(home.join("score"), "echo 1 # MARK-scorer");
    project.file(project.top.join("tmp/checkjail-compare-other/copy/a/work"), "MARK-copy");
    project.file(project.state.join("compare/other/plan.jsonl"), "MARK-store");
    let files = "notes experiment/answers experiment/plan.toml elsewhere/checkjail.toml .git/HEAD score \
                 .local/state/checkjail/compare/other/plan.jsonl ../tmp/checkjail-compare-other/copy/a/work";
    let look = format!(
        "for file in {files}; do grep -aso 'MARK-[a-z]*' {}/$file; done | xargs",
        home.display()
    );
    experiment
        .script("spy", &format!("{{ cat; echo \"maker saw: $({look})\"; }} >> \"$OUT/seen\""));
    experiment.script(
        "examiner",
        &format!("cd \"$CHECKJAIL_CHECKS_DIR\"; printf '#!/bin/sh\\necho examiner saw: %s.; exit 1' \"$({look})\" > tell; chmod +x tell"),
    );
    let out = &experiment.out;
    let plan = format!(
        "# MARK-plan\ntasks = ['tasks/a', '../elsewhere']\nscore = ['../score']\n[arm.x]\ntask = 'Look'\nlimits.laps = 2\n\
         examiner.command = ['./examiner']\nmaker = {{ command = ['./spy'], read = ['~/notes'], write = [{out:?}], set_env.OUT = {out:?} }}"
    );
    project.file(experiment.folder.join("plan.toml"), plan);
    let all = "MARK-home MARK-answers MARK-plan MARK-task MARK-history MARK-scorer MARK-store MARK-copy\n";
    assert_eq!(project.sh(&look).stdout, all);

    assert_eq!(experiment.compare().exits(0).json()["arms"][0]["score"], 1.0);
    let seen = project.read(out.join("seen"));
    assert!(
        seen.contains("maker saw: MARK-home\n") && seen.contains("examiner saw: MARK-home."),
        "{seen}"
    );
    assert!(!seen.replace("MARK-home", "").contains("MARK-"), "{seen}");
});

jail_test!(the_scorer_is_jailed_like_the_checker_whatever_an_arm_says, |project| {
    let (experiment, server) = (Experiment::new(project, &["a"]), Server::start("hello"));
    let planted = experiment.out.join("planted");
    let reach =
        format!("touch {}; curl -s -m 30 http://127.0.0.1:{}", planted.display(), server.port);
    project.sh(&format!("{reach} && rm {}", planted.display())).exits(0);

    project.file(experiment.folder.join("answer"), "0.25");
    experiment
        .script("score", &format!("{reach}; test -e done && cat \"$(dirname \"$0\")/answer\""));
    experiment.plan(&format!(
        "score = ['./score']\n[arm.x.checker]\nnetwork = 'on'\nwrite = [{:?}]",
        experiment.out
    ));
    assert_eq!(experiment.compare().exits(0).json()["arms"][0]["score"], json!(0.25));
    assert!(!planted.exists());
    assert_eq!(server.requests().len(), 1);
});

#[test]
fn a_plan_that_would_hand_over_the_scorer_is_refused() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a"]);
    experiment.script("score", "echo 1").script("tasks/a/own", "echo 1");
    for (plan, cause) in [
        ("score = ['./own']\n[arm.x]", "there is no scorer ./own"),
        ("score = ['tasks/a/own']\n[arm.x]", "which no maker may get a copy of"),
        ("score = ['./score']\n[arm.x]\nmaker.read = ['.']", "would show the scorer"),
    ] {
        experiment.plan(plan).compare().exits(2).says(cause);
    }
    assert_eq!(experiment.started().len(), 0);
}

jail_test!(a_plan_in_the_home_itself_still_hides_its_scorer_and_says_what_it_cant, |project| {
    let experiment = Experiment { folder: project.home.clone(), ..Experiment::new(project, &[]) };
    let maker = "cat ~/notes ~/score ~/plan.toml > seen";
    project.file(project.home.join("notes"), "0.5\n");
    project.file(project.home.join("tasks/a/checkjail.toml"), "task = 'Look'");
    experiment.script("score", "cat seen");
    experiment
        .plan(&format!("score = ['./score']\n[arm.x]\nmaker.read = ['~/notes']\nmaker.command = ['sh', '-c', '{maker}']"));
    project.sh(maker).exits(0);
    let report = experiment.compare().exits(0).says("give it a folder of its own").json();
    assert_eq!(report["arms"][0]["score"], 0.5);
});

jail_test!(a_relative_tmpdir_is_covered_too, |project| {
    let experiment = Experiment::new(project, &["a"]);
    let other = project.home.join("temporary/other");
    project.file(&other, "").sh(&format!("cat {}", other.display())).exits(0);
    experiment.script("maker", &format!("cat {} || touch done", other.display())).plan("[arm.x]");
    let report = experiment.command(&[]).env("TMPDIR", "../home/temporary").run().exits(0).json();
    assert_eq!(report["arms"][0]["score"], 1.0);
});
