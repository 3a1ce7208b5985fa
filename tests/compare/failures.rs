//! Failed attempts, a failing scorer, wrong keys, and a `compare` that is stopped.

use std::path::Path;

use support::{Project, Running, Signal, json, wait_until};

use crate::each;
use crate::experiment::{Experiment, entries};

/// The one `checkjail run` that a `compare` has started.
fn child_of(compare: &mut Running) -> String {
    let threads = entries(Path::new(&format!("/proc/{}/task", compare.child().id())));
    let children =
        threads.iter().map(|it| std::fs::read_to_string(it.join("children")).unwrap_or_default());
    children.collect::<String>().trim().parse::<u32>().unwrap().to_string()
}

/// Its first lap costs two dollars and fails, and its second is that of the usual maker.
fn spend_first(experiment: &Experiment<'_>) {
    let usual = experiment.project.read(experiment.folder.join("maker"));
    let first = r#"[ "$CHECKJAIL_LAP" = 2 ] || { echo '{"cost_usd": 2}' > "$CHECKJAIL_RESULT_FILE"; exit; }"#;
    experiment.script("maker", &format!("{first}\n{usual}")).plan("[arm.x]\nlimits.laps = 2");
}

#[test]
fn a_run_that_is_cut_down_is_tried_again_and_its_cost_is_kept_apart() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a"]);
    spend_first(&experiment);
    let mut running = experiment.start_held(&[]);
    project.sh(&format!("kill -TERM {}", child_of(&mut running))).exits(0);
    wait_until("it is tried again", || experiment.started().len() == 2);
    experiment.release();
    let report = running.wait().exits(0).says("an attempt failed").json();
    let arm = &report["arms"][0];
    assert_eq!((&arm["score"], &arm["cost"]["usd"]), (&json!(1.0), &json!(3.0)));
    assert_eq!((&arm["failed_attempts"], &arm["failed_cost_usd"]), (&json!(1), &json!(2.0)));
}

#[test]
fn a_run_with_no_retry_left_is_missing_until_the_next_compare() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a"]);
    experiment.plan("retries = 0\n[arm.x]\n[rule]\nclose = [{ score = 'x', above = 0 }]");
    let mut running = experiment.start_held(&[]);
    project.sh(&format!("kill -KILL {}", child_of(&mut running))).exits(0);
    let report = running.wait().exits(1).says("without a report").json();
    assert_eq!((&report["missing_runs"], &report["arms"][0]["score"]), (&json!(1), &json!(null)));

    experiment.release();
    let report = experiment.compare().exits(0).json();
    assert_eq!(
        (&report["decision"], &report["arms"][0]["failed_attempts"]),
        (&json!("close"), &json!(1))
    );
}

#[test]
fn it_resumes_after_ctrl_c_and_after_a_kill_and_leaves_no_maker_behind() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a"]);
    spend_first(&experiment);
    experiment.compare().exits(0);
    experiment.plan("runs = 2\n[arm.x]\nlimits.laps = 2");
    for (signal, status) in [(Signal::INT, 130), (Signal::KILL, -9)] {
        let mut running = experiment.start_held(&[]);
        let child = child_of(&mut running);
        running.signal(signal);
        running.wait().exits(status);
        wait_until("the child has ended", || {
            std::fs::read_link(format!("/proc/{child}/exe")).is_err()
        });
    }
    experiment.release();
    let report = experiment.compare().exits(0).says("1 run to make, of 2").json();
    assert_eq!(experiment.started(), ["own a 1", "own a 2", "own a 2", "own a 2"]);
    let arm = &report["arms"][0];
    assert_eq!((&arm["failed_attempts"], &arm["failed_cost_usd"]), (&json!(2), &json!(4.0)));
    assert_eq!((&arm["runs"], experiment.copies()), (&json!(2), 0));
}

#[test]
fn a_kill_while_the_trajectory_is_scored_costs_no_run_and_swaps_no_scores() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a"]);
    spend_first(&experiment);
    experiment.script("score", "[ -e done ] && echo 1 && exit\ntouch \"$0.out/at\"\nwhile [ ! -e \"$0.out/go\" ]; do sleep 0.02; done; echo 0.25");
    let out = experiment.folder.join("score.out");
    project.folder(&out);
    experiment.plan("score = ['./score']\ntrajectory = true\nscorer.write = ['score.out']\n[arm.x]\nlimits.laps = 2");
    let mut running = experiment.command(&[]).start();
    wait_until("the scorer has the earlier tree", || out.join("at").exists());
    let child = child_of(&mut running);
    running.signal(Signal::KILL);
    wait_until("the child has ended", || std::fs::read_link(format!("/proc/{child}/exe")).is_err());
    project.file(out.join("go"), "");
    running.wait();

    let arm = &experiment.compare().exits(0).json()["arms"][0];
    assert_eq!((&arm["score"], &arm["trajectory_score"]), (&json!(1.0), &json!(0.25)));
    assert_eq!(experiment.started().len(), 1);
}

#[test]
fn a_scorers_error_is_a_missing_score_until_the_scorer_is_mended() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["crash", "fine", "prose", "seven"]);
    let pay = r#"echo '{"cost_usd": 0.25}' > "$CHECKJAIL_RESULT_FILE""#;
    let answer = "case $CHECKJAIL_TASK in crash) echo 0; exit 3;; fine) echo noise; echo 1;; prose) echo good;; seven) echo 7;; esac";
    experiment.script("score", &format!("{pay}\n{answer}")).plan("score = ['./score']\n[arm.x]");
    let report =
        experiment.compare().exits(0).says("3 scores missing").says("no number from 0 to 1").json();
    let arm = &report["arms"][0];
    assert_eq!((&arm["score"], &arm["cost"]["usd"]), (&json!(1.0), &json!(1.0)));
    assert_eq!(arm["grading_cost"], json!({ "usd": 1.0, "complete": true }));
    assert_eq!(experiment.compare().json(), report);
    assert_eq!(experiment.copies(), 3);

    let mended = experiment.script("score", "test -e done && echo 0.5").compare().exits(0).json();
    assert_eq!(each(&mended["arms"], "score"), json!([0.625]));
    assert_eq!((experiment.started().len(), experiment.copies()), (4, 0));
}

#[test]
fn a_scorer_that_prints_without_end_times_out() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a"]);
    experiment.plan("score = ['yes', '1']\nscorer.timeout = '300ms'\n[arm.x]");
    experiment.compare().exits(0).says("it timed out").says("1 score missing");
}

#[test]
fn wrong_keys_are_refused_before_any_run_and_a_refused_run_stops_the_rest() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a", "b"]);
    for (plan, cause) in [
        ("[arm.x]\n[arm.y]\nlimits.lap = 3", "y on a: the merged keys, line"),
        ("[arm.x]\nmaker = false", "there is no maker"),
        ("score = ['true']\nscorer.netwrok = 'on'\n[arm.x]", "did you mean `network`"),
        ("runs = 9\n[arm.x]\ngate = [{ run = 'true' }]", "--allow-green"),
        ("runs = 9\n[arm.x]\nmaker.command = ['./none-such']", "can't run `./none-such`"),
    ] {
        experiment.plan(plan).compare().exits(2).says(cause).omits("[1/");
    }
    assert_eq!((experiment.started().len(), experiment.copies()), (0, 0));
    let green = experiment.plan("allow_green = true\n[arm.x]\ngate = [{ run = 'true' }]").compare();
    assert_eq!(green.exits(0).json()["arms"][0]["failed_attempts"], 0);
}

support::jail_test!(landlock: a_jail_that_cant_be_built_stops_it, |project| {
    let experiment = Experiment::new(project, &["a", "b"]);
    experiment.plan("[arm.x]").command(&["--tier", "full"]).run().exits(125).omits("[1/");
    experiment.compare().exits(0);
});

#[test]
fn a_model_that_stays_busy_gives_no_result_rather_than_a_zero() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a"]);
    let (bin, busy) = (
        project.top.join("bin"),
        include_str!("../../crates/checkjail-agents/fixtures/claude/busy"),
    );
    project
        .file(bin.join("busy"), busy)
        .script(bin.join("claude"), "touch half-done; cat \"$(dirname \"$0\")/busy\"; exit 1");
    // The first wait is longer than this limit.
    experiment.plan("retries = 1\n[arm.x]\ngate = []\nmaker.agent = 'claude'\nlimits.time = '5s'");
    let arm = &experiment.compare().exits(1).says("model stayed busy").json()["arms"][0];
    assert_eq!((&arm["score"], &arm["failed_attempts"]), (&json!(null), &json!(2)));
}

#[test]
fn a_maker_that_wrecks_its_copy_gets_its_score_and_stops_nothing() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a"]);
    let claim = r#"echo '{"cost_usd": 1e300, "requests": 99999999999}' > "$CHECKJAIL_RESULT_FILE""#;
    experiment
        .script("maker", &format!("{claim}\nmkfifo pipe; mkdir shut; chmod 0 shut; chmod 500 ."));
    experiment.plan("score = ['echo', '0']\ntrajectory = true\n[arm.x]");
    let report = experiment.command(&["--csv", "out.csv"]).run().exits(0).json();
    let arm = &report["arms"][0];
    assert_eq!((&arm["score"], &arm["trajectory_score"]), (&json!(0.0), &json!(0.0)), "{arm}");
    assert_eq!((&arm["cost"]["usd"], experiment.copies()), (&json!(null), 0));
    assert_eq!(experiment.command(&["--from", "out.csv"]).run().json(), report);
}

#[test]
fn a_judge_or_a_binding_examiner_that_is_down_is_no_result() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a"]);
    experiment.plan("retries = 0\n[arm.x]\njudge = [{ command = ['false'] }]");
    let report = experiment.compare().exits(1).says("a judge gave no vote").json();
    assert_eq!(report["arms"][0]["score"], json!(null));
    experiment.plan("retries = 1\n[arm.x]\nexaminer = { command = ['false'], binding = true }");
    experiment.compare().exits(2).says("an attempt failed");
}

#[test]
fn an_attempt_that_is_stopped_while_its_examiner_works_is_kept() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a"]);
    let model = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", model.local_addr().unwrap());
    experiment
        .plan(&format!("[arm.x]\nmaker.network = 'on'\nexaminer.command = ['curl', '{url}']"));
    let mut running = experiment.command(&[]).start();
    model.set_nonblocking(true).unwrap();
    let mut call = None;
    wait_until("the examiner calls", || {
        call = model.accept().ok();
        call.is_some()
    });
    running.signal(Signal::INT);
    running.wait().exits(130);
    assert_eq!(experiment.plan("[arm.x]").compare().json()["arms"][0]["failed_attempts"], 1);
}

#[test]
fn a_kill_during_the_pre_flight_leaves_no_task_out_and_no_copy_behind() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a"]);
    let gates = project.top.join("gates");
    let wait = format!("cd {}; touch at; until [ -e go ]; do sleep 0.02; done", gates.display());
    project.folder(&gates);
    experiment.plan(&format!(
        "[arm.x]\nchecker.write = [{gates:?}]\ngate = [{{ run = 'test -e done' }}, {{ run = '{wait}', kind = 'guard' }}]"
    ));
    let mut running = experiment.command(&[]).start();
    wait_until("the pre-flight runs the gates", || gates.join("at").exists());
    let child = child_of(&mut running);
    running.signal(Signal::KILL);
    running.wait();
    wait_until("the child has ended", || std::fs::read_link(format!("/proc/{child}/exe")).is_err());
    assert_eq!(experiment.copies(), 1);

    project.file(gates.join("go"), "");
    assert_eq!(experiment.compare().exits(0).json()["arms"][0]["score"], 1.0);
    assert_eq!(experiment.copies(), 0);
}
