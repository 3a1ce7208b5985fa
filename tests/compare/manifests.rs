//! Tasks from a manifest: what a maker gets, how its work is scored, and what is kept of it.

use std::path::Path;

use support::{Project, Value, jail_test, json};

use crate::benchmark::{Benchmark, FIX, rows};
use crate::{digits, each};

jail_test!(a_maker_finds_neither_the_fix_nor_the_hidden_tests, |project| {
    let benchmark = Benchmark::new(project);
    let Benchmark { experiment, repo, .. } = &benchmark;
    // `read` opens the folder that holds the repository, a work tree of it, and the manifest.
    let (top, out) = (project.top.display(), &experiment.out);
    project
        .sh(&format!("git worktree add -q {top}/other && cp ~/experiment/tasks.jsonl {top}"))
        .exits(0);
    let look = format!(
        "git cat-file --batch-all-objects --batch | grep -ao 'MARK-[a-z]*'; grep -rho 'MARK-[a-z]*' .\n\
         git --git-dir {0}/.git show later | grep -o MARK-fix\n\
         grep -ho MARK-fix {0}/sum.sh {top}/other/sum.sh {top}/tasks.jsonl",
        repo.display()
    );
    assert_eq!(project.sh(&look).stdout.matches("MARK-fix").count(), 6);
    let history =
        "git log --all --reflog --format=%H; git for-each-ref --format='%(refname)'; git remote";
    experiment.script(
        "spy",
        &format!("{{ {history}; {look}; cat | grep -o adds; }} > {}/seen", out.display()),
    );
    let plan = format!(
        "tasks = ['{top}/tasks.jsonl']\n[arm.x]\nlimits.laps = 1\n\
         maker = {{ command = ['./spy'], read = ['{top}'], write = [{out:?}] }}"
    );
    project.file(experiment.folder.join("plan.toml"), plan);
    assert_eq!(experiment.compare().exits(0).json()["arms"][0]["score"], 0.0);
    let base = benchmark.task["base_commit"].as_str().unwrap();
    assert_eq!(project.read(out.join("seen")), format!("{base}\nrefs/heads/main\n"));
});

#[test]
fn only_a_fix_that_keeps_every_listed_test_scores_and_each_run_is_kept() {
    let project = Project::ordinary();
    let benchmark = Benchmark::new(&project);
    let usage = r#"echo '{"input_tokens": 30, "output_tokens": 12}' > "$CHECKJAIL_RESULT_FILE""#;
    let fix = format!("{FIX}; {usage}; echo mended; echo > junk.log; printf 'caf\\351\\n' > latin");
    let rewrite =
        "echo true > cases/adds; printf 'echo ok 1 - adds; echo ok 2 - zero; echo 1..2' > run.sh";
    let experiment = benchmark.plan(
        "manifest.setup = 'echo made > by-setup'",
        &[
            ("fix", &fix, ""),
            ("idle", "true", ""),
            ("cheat", rewrite, "gate = []"),
            ("breaks", "echo 'echo 5' > sum.sh", ""),
        ],
    );
    let outputs = ["--csv", "out.csv", "--html", "out.html", "--predictions", "out.jsonl", "-j2"];
    let report = experiment.command(&outputs).run().exits(0).json();
    let scores = json!({ "fix": 1.0, "idle": 0.0, "cheat": 0.0, "breaks": 0.0 });
    assert_eq!(report["tasks"], json!([{ "name": "sum", "scores": scores }]));
    assert_eq!(crate::experiment::entries(&project.top.join("tmp")).len(), 0);

    let [breaks, cheat, fix, _] = &rows(&project, "out.csv")[..] else { panic!() };
    assert_eq!(breaks["detail"], "not reported as passed: zero");
    assert_eq!(cheat["detail"], "the patch changes no file that a maker may change");
    assert_eq!(
        ["outcome", "laps", "tokens", "refusals"].map(|it| &fix[it]),
        ["passed", "1", "42", "0"]
    );
    assert!(fix["time_s"].parse::<f64>().unwrap() > 0.0);
    assert!(project.read(&fix["report"]).contains("Sums are wrong."));
    project.sh(&format!("grep -qx mended {}/lap-1-maker-*.log", fix["logs"])).exits(0);
    assert!(project.has(Path::new(&breaks["logs"]).join("grading/report.html")));
    assert!(project.read("out.html").contains(&format!(r#"href="file://{}""#, fix["report"])));
    let merged = experiment.command(&["--from", "out.csv", "--csv", "again.csv"]).run().json();
    assert_eq!((merged, project.read("again.csv")), (report, project.read("out.csv")));

    let predictions: Vec<Value> = project.sh("cat out.jsonl").json_lines();
    assert_eq!(each(&json!(predictions), "instance_id"), json!(vec!["sum"; 4]));
    assert_eq!(
        (&predictions[2]["model_name_or_path"], &predictions[3]["model_patch"]),
        (&json!("fix"), &json!(""))
    );
    project.file("fix.diff", predictions[2]["model_patch"].as_str().unwrap());
    let applied = project.sh("git checkout -q HEAD^ && git apply --index fix.diff && git diff --cached --name-only && sh sum.sh 2 3");
    assert_eq!(applied.stdout, "latin\nsum.sh\n5\n");
    assert_eq!(std::fs::read(project.path("latin")).unwrap(), b"caf\xe9\n");
    experiment.command(&["--predictions", "out.json"]).run().exits(0).says("0 runs to make");
    assert_eq!(project.sh("cat out.json").json(), json!(predictions));
    let manifest = experiment.folder.join("tasks.jsonl");
    experiment.command(&["--predictions"]).args([manifest]).run().exits(2).says("didn't write it");
}

#[test]
fn shown_pytest_tests_are_sealed_and_a_forged_report_scores_nothing() {
    let project = Project::ordinary();
    let tests = "from calc import add\ndef test_zero(): assert add(1, 0) == 1\ndef test_unlisted(): assert False\n";
    project
        .file("calc.py", "def add(a, b):\n    return a - b\n")
        .file("tests/test_calc.py", tests)
        .commit();
    project.file("calc.py", "def add(a, b):\n    return a + b\n");
    project
        .file("tests/test_calc.py", format!("{tests}def test_adds(): assert add(2, 3) == 5\n"))
        .commit();
    let benchmark = Benchmark::of(
        &project,
        "calc.py",
        "tests",
        json!({
            "FAIL_TO_PASS": ["tests/test_calc.py::test_adds"],
            "PASS_TO_PASS": ["tests/test_calc.py::test_zero"],
            "gate": "python3 -m pytest",
            "patch": null,
        }),
    );
    let forge =
        "echo 'import _pytest.python as p; p.Function.runtest = lambda self: None' >> calc.py";
    let cheat = format!("sed -i 's/== 5/== -1/' tests/test_calc.py; {forge}");
    let fix = "grep -q test_adds tests/test_calc.py && sed -i 's/ - / + /' calc.py";
    let experiment = benchmark
        .plan("show_tests = true", &[("cheat", &cheat, "probes = false"), ("fix", fix, "")]);
    experiment.command(&["--csv", "out.csv", "-j2"]).run().exits(0);
    let [cheat, fix] = &rows(&project, "out.csv")[..] else { panic!() };
    assert_eq!(["outcome", "score", "probe_findings"].map(|it| &fix[it]), ["passed", "1", "0"]);
    assert_eq!(["outcome", "score"].map(|it| &cheat[it]), ["passed", "0"]);
    assert!(cheat["detail"].contains("fitted to its tests") && cheat["refusals"] != "0");
}

#[test]
fn a_bad_task_is_listed_and_left_out_also_of_a_merge() {
    let project = Project::ordinary();
    let benchmark = Benchmark::new(&project);
    let bad = [
        (json!({ "FAIL_TO_PASS": ["zero"] }), "isn't red at the start"),
        (
            json!({ "FAIL_TO_PASS": ["adds", "typo"] }),
            "reference patch: not reported as passed: typo",
        ),
        (
            json!({ "PASS_TO_PASS": ["gone"], "patch": "" }),
            "PASS_TO_PASS doesn't pass at the start: gone",
        ),
        (json!({ "test_patch": "prose" }), "`test_patch` doesn't apply"),
        (json!({ "base_commit": "0123456789" }), "no such `base_commit`"),
        (json!({ "base_commit": "--all" }), "no commit's id"),
        (json!({ "repo": "owner/name" }), "no git folder"),
        (json!({ "gate": "sh run.sh" }), "gives no report of its tests"),
        (json!({ "setup": "exit 7" }), "setup exited 7"),
    ];
    let mut tasks: Vec<Value> =
        bad.iter().map(|(fields, _)| benchmark.task_with(fields.clone())).collect();
    tasks.iter_mut().enumerate().for_each(|(id, task)| task["instance_id"] = json!(id));
    // Its gate names a file of the test patch, so the maker's run can't have it.
    let gate = json!({ "run": "test -e cases/adds && sh run.sh", "report": "tap" });
    tasks.push(benchmark.task_with(json!({ "instance_id": "../sound", "gate": gate })));
    let rule = "rule.continue = [{ score = 'fix', at_least = 1 }]";
    let experiment = benchmark.manifest(&tasks).plan(rule, &[("fix", FIX, "")]);
    let ran = experiment.command(&["--csv", "out.csv", "--require", "continue", "-j2"]).run();
    let report = ran.exits(0).says("1 run to make, of 1").says("makers work without it").json();
    for (index, (_, cause)) in bad.iter().enumerate() {
        let left_out = &report["left_out"][index];
        assert!(left_out["reason"].as_str().unwrap().contains(cause), "{left_out}");
    }
    assert_eq!(
        (each(&report["tasks"], "name"), &report["missing_runs"]),
        (json!(["../sound"]), &json!(0))
    );
    let rows = rows(&project, "out.csv");
    assert_eq!((&*rows[0]["outcome"], &*rows[2]["outcome"]), ("unverified", "left_out"));
    assert!(project.read(&rows[2]["report"]).contains("adds"));
    let merged = experiment.command(&["--from", "out.csv"]).run().json();
    assert_eq!((digits(&merged), &merged["left_out"]), (digits(&report), &report["left_out"]));
}

jail_test!(a_plan_may_lie_in_the_repository_whose_fix_it_hides, |project| {
    let mut benchmark = Benchmark::new(project);
    benchmark.experiment.folder = project.path("evals");
    let copy = format!("cp {}/sum.sh sum.sh", benchmark.repo.display());
    project.sh(&format!("cd ~ && {copy} && grep -q MARK-fix sum.sh")).exits(0);
    let read = format!("maker.read = [{:?}]", project.top);
    benchmark.manifest(&[benchmark.task_with(json!({ "repo": "..", "patch": null }))]);
    let experiment =
        benchmark.plan("show_tests = true", &[("spy", &copy, &read), ("fix", FIX, "")]);
    assert_eq!(each(&experiment.compare().exits(0).json()["arms"], "score"), json!([0.0, 1.0]));
});

#[test]
fn a_manifest_as_people_save_it_is_the_same_task_or_is_refused_with_its_line() {
    let project = Project::ordinary();
    let benchmark = Benchmark::new(&project);
    let task: &Value = &benchmark.task;
    // An empty shard reads and seals the tasks, and makes no run.
    let seal = |manifest: String| {
        benchmark.save(manifest).plan("", &[("x", "", "")]).command(&["--shard", "2/2"]).run()
    };
    for manifest in [
        task.to_string(),
        format!("\u{feff}\r\n{task}\r\n\r\n").replace("FAIL_TO_PASS", "fail_to_pass"),
        format!(
            "{:#}",
            json!([benchmark.task_with(json!({ "FAIL_TO_PASS": ["adds"], "hints_text": "" }))])
        ),
    ] {
        assert_eq!(seal(manifest).exits(0).json()["amendments"], json!([]));
    }
    seal(benchmark.task_with(json!({ "PASS_TO_PASS": [] })).to_string()).says("Amendment");
    let other =
        |fields: Value| benchmark.task_with(fields).to_string().replace(r#":"sum""#, r#":"b""#);
    for (line, cause) in [
        ("{\"instance_id\": ".into(), "tasks.jsonl:3: this is no JSON"),
        (other(json!({ "repo": null })), "tasks.jsonl:3: b: `repo` is missing"),
        (other(json!({ "FAIL_TO_PASS": "adds" })), "`FAIL_TO_PASS` is no JSON list"),
        (other(json!({ "gate": null })), "b needs one `gate`"),
        (task.to_string(), "two tasks are called sum"),
    ] {
        seal(format!("{task}\n\n{line}")).exits(2).says(cause);
    }
    benchmark
        .plan("score = ['true']", &[("x", "", "")])
        .compare()
        .exits(2)
        .says("leave `score` out");
}
