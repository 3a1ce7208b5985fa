//! An experiment on a manifest, whose one repository has a bug at its base commit and the fix after.

use std::collections::BTreeMap;
use std::path::PathBuf;

use support::{Project, Value, json};

use crate::experiment::Experiment;

/// Runs each file in `cases` as one test, and prints TAP.
const RUNNER: &str = r#"n=0; status=0
for case in cases/*; do
  n=$((n + 1))
  if sh "$case"; then echo "ok $n - ${case#cases/}"; else echo "not ok $n - ${case#cases/}"; status=1; fi
done
echo "1..$n"; exit $status"#;

pub(crate) const FIX: &str = "sed -i 's/ - / + /' sum.sh";

pub(crate) struct Benchmark<'a> {
    pub(crate) experiment: Experiment<'a>,
    /// Outside the plan's folder.
    pub(crate) repo: PathBuf,
    /// A sound line of the manifest, called `sum`.
    pub(crate) task: Value,
}

impl<'a> Benchmark<'a> {
    pub(crate) fn new(project: &'a Project) -> Self {
        project.file("run.sh", RUNNER).file("sum.sh", "echo $(($1 - $2))\n");
        project.file("cases/zero", "test $(sh sum.sh 1 0) = 1\n").file(".gitignore", "*.log\n");
        project.commit();
        project.file("cases/adds", "test $(sh sum.sh 2 3) = 5 # MARK-tests\n");
        project.sh(&format!("{FIX} && echo '# MARK-fix' >> sum.sh")).exits(0);
        project.commit().sh("git tag later && git gc -q").exits(0);
        Self::of(
            project,
            "sum.sh",
            "cases",
            json!({
                "FAIL_TO_PASS": r#"["adds"]"#,
                "PASS_TO_PASS": ["zero"],
                "gate": { "run": "sh run.sh", "report": "tap" },
            }),
        )
    }

    /// The task is the workspace's last commit, which changes `code` and `tests`.
    pub(crate) fn of(project: &'a Project, code: &str, tests: &str, more: Value) -> Self {
        let git = |arguments: &str| project.sh(&format!("git {arguments}")).exits(0).stdout;
        let task = json!({
            "instance_id": "sum",
            "repo": project.workspace,
            "base_commit": git("rev-parse HEAD^").trim(),
            "problem_statement": "Sums are wrong.",
            "patch": git(&format!("diff HEAD^ HEAD -- {code}")),
            "test_patch": git(&format!("diff HEAD^ HEAD -- {tests}")),
        });
        let (experiment, repo) = (Experiment::new(project, &[]), project.workspace.clone());
        let mut benchmark = Self { experiment, repo, task };
        benchmark.task = benchmark.task_with(more);
        benchmark.manifest(&[benchmark.task.clone()]);
        benchmark
    }

    pub(crate) fn task_with(&self, fields: Value) -> Value {
        let mut task: Value = self.task.clone();
        task.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        task
    }

    pub(crate) fn manifest(&self, tasks: &[Value]) -> &Self {
        self.save(tasks.iter().map(|task| format!("{task}\n")).collect::<String>())
    }

    pub(crate) fn save(&self, manifest: impl AsRef<[u8]>) -> &Self {
        self.experiment.project.file(self.experiment.folder.join("tasks.jsonl"), manifest);
        self
    }

    /// `keys` come first. Each arm has a name, a maker's script, and further keys.
    pub(crate) fn plan(&self, keys: &str, arms: &[(&str, &str, &str)]) -> &Experiment<'a> {
        let (experiment, mut plan) = (&self.experiment, format!("tasks = 'tasks.jsonl'\n{keys}\n"));
        for (name, script, more) in arms {
            experiment.script(name, script);
            plan +=
                &format!("[arm.{name}]\nmaker.command = ['./{name}']\nlimits.laps = 1\n{more}\n");
        }
        experiment.project.file(experiment.folder.join("plan.toml"), plan);
        experiment
    }
}

/// The rows of a CSV, as Python reads them.
pub(crate) fn rows(project: &Project, csv: &str) -> Vec<BTreeMap<String, String>> {
    let read =
        "import csv, json, sys; json.dump(list(csv.DictReader(open(sys.argv[1]))), sys.stdout)";
    serde_json::from_value(
        project.unjailed("python3").args(["-c", read, csv]).run().exits(0).json(),
    )
    .unwrap()
}
