//! Splitting the work, with the shell commands of `examples/compare/schedulers`.

use support::{Project, Signal, Value, json, wait_until};

use crate::experiment::{Experiment, entries};
use crate::{digits, each, example};

/// A machine of its own, with one round of the example.
fn machine() -> Project {
    let project = Project::ordinary();
    example(&project);
    project.file("plan.toml", project.read("plan.toml").replace("runs = 2", "runs = 1"));
    project
}

/// The first `|` block of a YAML file.
fn block(yaml: &str) -> String {
    let lines: Vec<&str> = yaml.split_once(" |\n").unwrap().1.lines().collect();
    let depth = |line: &str| line.len() - line.trim_start().len();
    lines
        .iter()
        .take_while(|line| depth(line) >= depth(lines[0]))
        .map(|it| format!("{it}\n"))
        .collect()
}

fn merge(project: &Project) -> Value {
    project.checkjail(&["--json", "compare", "plan.toml", "--from", "results"]).exits(0).json()
}

#[test]
fn three_shards_on_three_machines_merge_to_the_digits_of_one_run() {
    let (whole, merger) = (machine(), machine());
    let one_run = whole.checkjail(&["--json", "compare", "plan.toml", "-j2"]).exits(0).json();
    let kubernetes = block(&whole.read("schedulers/kubernetes.yaml"));
    let github = block(&whole.read("schedulers/github.yml"));
    for (csv, script, variables) in [
        ("results/1.csv", &*kubernetes, &[("JOB_COMPLETION_INDEX", "0")][..]),
        (
            "results/2.csv",
            "./schedulers/slurm.sh",
            &[("SLURM_ARRAY_TASK_ID", "2"), ("SLURM_CPUS_PER_TASK", "2")],
        ),
        ("results/3.csv", &github, &[("SHARD", "3")]),
    ] {
        let shard = machine();
        let exports: String =
            variables.iter().map(|(name, value)| format!("export {name}={value}\n")).collect();
        shard.folder("results").sh(&(exports + script)).exits(0).says("the rule isn't applied yet");
        merger.file(csv, shard.read(csv));
        assert_eq!(merge(&merger)["missing_runs"] == 0, csv == "results/3.csv");
    }
    let merged = merge(&merger);
    assert_eq!(digits(&merged), digits(&one_run));
    assert_eq!(merged["warnings"], json!([]));
}

#[test]
fn a_shard_made_under_another_plan_or_with_other_tasks_is_reported() {
    let merger = Project::ordinary();
    let shard = |index: u8, seed: u8, hint: &str| {
        let machine = Project::ordinary();
        let experiment = Experiment::new(&machine, &[]);
        let config = format!("task = '{hint}'\nmaker.command = ['true']");
        machine.file(experiment.folder.join("tasks/a/checkjail.toml"), config);
        experiment.plan(&format!("runs = 3\nseed = {seed}\n[arm.x]"));
        experiment.command(&["--shard", &format!("{index}/3"), "--csv", "out.csv"]).run().exits(0);
        merger.file(format!("results/{index}.csv"), machine.read("out.csv"));
    };
    shard(1, 1, "Finish");
    shard(2, 1, "Finish, with a hint");
    shard(3, 2, "Finish");
    merger.file("plan.toml", "tasks = ['tasks/*']\nruns = 3\nseed = 1\n[arm.x]");
    let ran = merger.checkjail(&["compare", "plan.toml", "--from", "results"]).exits(0);
    ran.says("Made under another plan than this one: 1 run")
        .says("Made with differing tasks or programs");
}

#[test]
fn shards_share_a_disk_but_no_two_compares_share_a_run() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a", "b"]);
    let first = experiment.plan("[arm.x]").start_held(&["--shard", "1/2"]);
    for flags in [&[][..], &["--shard", "1/2"], &["--shard", "2/3"]] {
        experiment.command(flags).run().exits(2).says("in use by another `compare`");
    }
    experiment.command(&["--shard", "0/2"]).run().exits(2).says("counts from 1");
    let second = experiment.start_held(&["--shard", "2/2"]);
    experiment.release();
    for shard in [first, second] {
        assert_eq!(shard.wait().exits(0).json()["missing_runs"], 1);
    }
    let whole = experiment.compare().exits(0).says("0 runs to make").json();
    assert_eq!(each(&whole["arms"], "runs"), json!([2]));
}

#[test]
fn a_shard_that_is_killed_and_requeued_elsewhere_loses_and_doubles_nothing() {
    let project = Project::ordinary();
    let experiment = Experiment::new(&project, &["a", "b", "c"]);
    let out = experiment.folder.join("scored");
    project.folder(&out).folder("results");
    // The second scorer waits, so the kill falls between a run's end and its score.
    let wait = r#"cd "$(dirname "$0")/scored"; mkdir first || { touch second; until [ -e go ]; do sleep 0.02; done; }"#;
    experiment.script("score", &format!("test -e done || exit\n{wait}\necho 1"));
    experiment.plan("score = ['./score']\nscorer.write = ['scored']\n[arm.x]");
    let flags = ["--shard", "1/2", "--csv", "results/1.csv"];
    let mut running = experiment.command(&flags).start();
    wait_until("the second run is being scored", || out.join("second").exists());
    running.signal(Signal::KILL);
    project.file(out.join("go"), "");
    running.wait();

    // Another node has the state, but not the temporary folder.
    for folder in entries(&project.top.join("tmp")) {
        std::fs::rename(&folder, project.top.join(folder.file_name().unwrap())).unwrap();
    }
    experiment.command(&flags).run().exits(0).says("1 run to make, of 2");
    experiment.command(&["--shard", "2/2", "--csv", "results/2.csv"]).run().exits(0);
    let merged = experiment.command(&["--from", "results"]).run().exits(0).json();
    assert_eq!((&merged["warnings"], experiment.started().len()), (&json!([]), 4));
    let figures =
        ["runs", "score", "failed_attempts", "failed_cost_usd"].map(|it| &merged["arms"][0][it]);
    assert_eq!(json!(figures), json!([3, 1.0, 1, 1.0]));
}
