//! Making the runs of a plan, and the seal on it.

use support::{Project, jail_test, json};

use crate::experiment::Experiment;
use crate::{digits, each, example};

jail_test!(one_user: the_example_runs_offline_from_end_to_end, |project| {
    example(project);
    let ran = project.checkjail(&["--json", "compare", "plan.toml", "--jobs", "2"]).exits(0);
    let report = ran.says("[24/24]").says("is no repair effect").json();
    assert_eq!(report["decision"], "continue");
    assert_eq!(each(&report["arms"], "name"), json!(["early", "stop", "native"]));
    assert_eq!(each(&report["arms"], "score"), json!([0.96875, 0.96875, 0.78125]));
    assert_eq!(each(&report["arms"], "trajectory_score"), json!([0.78125, 0.78125, 0.78125]));
    assert_eq!(each(&report["arms"], "fidelity"), json!([1.0, 1.0, null]));
    assert_eq!(report["arms"][2]["requests"], json!({ "per_run": 4.0, "total": 32, "with_usage": 32 }));
    assert_eq!(report["pairs"][1]["cost_ratio"], 1.34375);
});

#[test]
fn arms_take_turns_in_fresh_copies_and_a_pass_scores_one() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a", "b"]);
    experiment.plan(
        "runs = 2\n[arm.same]\n[arm.other.maker]\ncommand = ['sh', 'maker', 'other']\n\
         [arm.strict]\ngate = [{ run = 'false' }]",
    );
    let report = experiment.compare().exits(0).json();
    assert_eq!(each(&report["arms"], "score"), json!([1.0, 1.0, 0.0]));
    for turn in experiment.started().chunks(3) {
        let (mut makers, runs): (Vec<&str>, Vec<&str>) =
            turn.iter().map(|line| line.split_once(' ').unwrap()).unzip();
        makers.sort_unstable();
        assert_eq!((makers, &runs), (vec!["other", "own", "own"], &vec![runs[0]; 3]));
    }
    assert!(!experiment.folder.join("tasks/a/done").exists());
    assert_eq!(experiment.copies(), 0);

    assert_eq!(experiment.compare().exits(0).json(), report);
    assert_eq!(experiment.started().len(), 12);
}

#[test]
fn an_arm_can_replace_an_agent_and_take_a_table_away() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &[]);
    let config = "task = 'Finish'\n[maker]\nagent = 'none-such'\nmodel = 'large'\n[examiner]\ncommand = ['./gone']";
    project.file(experiment.folder.join("tasks/a/checkjail.toml"), config);
    experiment.plan("[arm.plain]\nexaminer = false\nmaker.command = ['true']");
    assert_eq!(experiment.compare().exits(0).json()["arms"][0]["fidelity"], json!(null));
}

#[test]
fn jobs_run_side_by_side() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a"]);
    let running = experiment.plan("[arm.x]\n[arm.y]").start_held(&["--jobs", "2"]);
    support::wait_until("both makers are at work", || experiment.started().len() == 2);
    experiment.release();
    running.wait().exits(0);
}

#[test]
fn an_edit_of_a_task_or_a_program_is_an_amendment() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a"]);
    experiment.script("score", "echo 1").plan("score = ['./score']\n[arm.x]");
    // An empty shard seals the plan, and makes no run.
    experiment.command(&["--shard", "2/2"]).run().exits(0);
    experiment.script("score", "echo 0.5").compare().exits(0).says("before any result");

    project.file(experiment.folder.join("tasks/a/hint"), "");
    project.file(experiment.folder.join("tasks/a/__pycache__/x.pyc"), "");
    let report =
        experiment.plan("runs = 2\nscore = ['./score']\n[arm.x]").compare().exits(0).json();
    let amendments = &report["amendments"];
    assert_eq!(each(amendments, "results_existed"), json!([false, true]));
    assert_eq!(each(&amendments[0]["changes"], "part"), json!(["the scorer's files"]));
    assert_eq!(each(&amendments[1]["changes"], "part"), json!(["runs", "the files of the task a"]));
    assert_eq!(each(&report["plans"], "runs"), json!([1, 1]));
}

#[test]
fn an_edit_while_it_runs_stops_it() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a"]);
    let running = experiment.plan("runs = 2\n[arm.x]").start_held(&[]);
    project.file(experiment.folder.join("tasks/a/hint"), "");
    experiment.release();
    running.wait().exits(2).says("the files of the task a changed while the experiment ran");
    let report = experiment.compare().exits(0).says("when 1 result existed").json();
    assert_eq!(report["arms"][0]["failed_attempts"], 0);
    assert_eq!(experiment.started().len(), 2);
}

#[test]
fn a_record_of_version_1_still_opens_and_a_torn_line_is_dropped() {
    let project = Project::ordinary();
    let folder = project.home.join("experiment");
    let config =
        "task = 'Finish'\nmaker.command = ['touch', 'done']\ngate = [{ run = 'test -e done' }]\n";
    project.file(folder.join("tasks/a/checkjail.toml"), config);
    let experiment = Experiment::new(&project, &[]);
    experiment.plan("seed = 2\nscore = ['echo', '0.5']\n[arm.x]\nlimits.laps = 2\n[rule]\nclose = [{ score = 'x', below = 0.6 }]");
    let fresh = experiment.compare().exits(0).json();

    let attempts = include_str!("../fixtures/compare-1/attempts-1-of-1.jsonl");
    project.file(experiment.store().join("attempts-1-of-1.jsonl"), format!("{attempts}{{\"vers"));
    project.file(
        experiment.store().join("plan.jsonl"),
        include_str!("../fixtures/compare-1/plan.jsonl"),
    );
    let stored = experiment.compare().exits(0).says("0 runs to make").json();
    assert_eq!(digits(&stored), digits(&fresh));
    let change = json!({ "part": "seed", "from": "1", "to": "2" });
    assert_eq!(each(&stored["amendments"], "changes"), json!([[change]]));
    assert_eq!(stored["plans"], json!([]));

    // Fields and a file that version 1 has gained since its first release.
    let attempts = include_str!("../fixtures/compare-1/attempts-with-facts.jsonl");
    project.file(experiment.store().join("attempts-1-of-1.jsonl"), attempts);
    let csv = experiment.command(&["--csv", "out.csv"]).run().exits(0).json();
    assert_eq!(digits(&csv), digits(&fresh));
    assert!(project.read("out.csv").ends_with(",1,0.25,42,3,0,confirmed,,,\n"));
    let preflight = include_str!("../fixtures/compare-1/preflight.jsonl");
    project.file(experiment.store().join("preflight.jsonl"), preflight);
    project.file(experiment.store().join("attempts-1-of-1.jsonl"), "");
    experiment.compare().exits(0).says("1 run to make").omits("pre-flight");

    project.file(experiment.store().join("plan.jsonl"), "{\"version\":2}\n");
    experiment.compare().exits(5).says("a newer checkjail");
}

#[test]
fn a_maker_commits_to_its_copy_alone_and_the_scorer_sees_the_holdouts() {
    let project = Project::ordinary();
    let config = "task = 'Finish'\nprotect.hide = ['holdout']\nmaker.git = 'commit'\n\
                  maker.command = ['sh', '-c', 'cat holdout/score > done; git add done; git commit -m done']";
    project.config(config).file("holdout/score", "0.75").commit();
    let experiment = Experiment::new(&project, &[]);
    let score = "test ! -s done && git log --format=%s | grep -qx done && cat holdout/score";
    let plan =
        format!("tasks = [{:?}]\nscore = ['sh', '-c', '{score}']\n[arm.x]", project.workspace);
    project.file(experiment.folder.join("plan.toml"), plan);
    assert_eq!(experiment.compare().exits(0).json()["arms"][0]["score"], 0.75);
    assert_eq!(project.sh("git log --format=%s; git status --short").stdout, "work\n");
}

#[test]
fn a_folder_that_is_green_at_the_start_is_left_out_until_it_is_mended() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a", "green"]);
    let done = experiment.folder.join("tasks/green/done");
    project.file(&done, "");
    let report = experiment.plan("[arm.x]").compare().exits(0).says("no target fails").json();
    assert_eq!(each(&report["left_out"], "task"), json!(["green"]));
    assert_eq!(experiment.started(), ["own a 1"]);

    std::fs::remove_file(done).unwrap();
    let report = experiment.compare().exits(0).omits("pre-flight: a").json();
    assert_eq!(each(&report["tasks"], "name"), json!(["a", "green"]));
}

#[test]
fn a_run_that_ends_in_review_is_a_result_and_a_holdout_has_its_column() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a"]);
    project.file(experiment.folder.join("tasks/a/expected"), "old");
    experiment.plan(
        "[arm.drafts]\nprotect = { paths = ['expected'], edits = 'draft' }\n\
         maker.command = ['sh', '-c', 'echo new > expected; touch done']\n\
         [arm.held]\ngate = [{ run = 'test -e done' }, { run = 'false', kind = 'holdout' }]",
    );
    experiment.command(&["--csv", "out.csv"]).run().exits(0);
    let cells = ["outcome", "score", "failed_attempts", "holdout"];
    let rows = crate::benchmark::rows(&project, "out.csv");
    assert_eq!(cells.map(|it| &rows[0][it]), ["review", "0", "0", ""]);
    assert_eq!(cells.map(|it| &rows[1][it]), ["passed", "1", "0", "unconfirmed"]);
}
